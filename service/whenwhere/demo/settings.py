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
    tile_url: str | None = None
    """Map tiles, as https://host/{z}/{x}/{y}.png. That server learns which areas are viewed."""
    no_browser: bool = False
    """Do not open the live page."""

    def for_worker(self) -> dict[str, Any]:
        return self.model_dump(include=EngineSettings.model_fields.keys() - InputSettings.model_fields.keys())

    def secrets_for_worker(self) -> dict[str, str | None]:
        """The address of a tile server often holds a key."""
        return {"web_token": self.web_token.get_secret_value() if self.web_token else None, "tile_url": self.tile_url}
