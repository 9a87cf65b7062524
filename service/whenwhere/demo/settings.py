"""The demo's flags."""

from typing import Any

from pydantic import Field, SecretStr

from whenwhere.settings import EngineSettings, InputSettings


class DemoSettings(EngineSettings):
    seconds: float | None = Field(default=None, ge=0)
    """Stop this long after the worker is ready."""
    rate: float = Field(default=30, gt=0)
    """Check-ins a second, after a first stretch of history."""
    web_port: int | None = Field(default=None, ge=0, le=65535)
    """Port of the live page. Default: any free one."""
    web_token: SecretStr | None = None
    """Bearer token for personal data; prefer the variable to the flag."""
    no_browser: bool = False
    """Do not open the live page."""

    def for_worker(self) -> dict[str, Any]:
        return self.model_dump(include=EngineSettings.model_fields.keys() - InputSettings.model_fields.keys())
