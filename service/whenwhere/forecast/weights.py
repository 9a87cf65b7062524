"""The weights file: all that `fit` learns from a population, and nothing about any person or place."""

from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, ValidationError

from whenwhere.errors import UserError
from whenwhere.forecast.adaptive.when import WhenWeights
from whenwhere.predictability.curve import AccuracyCurve

SHIPPED = Path(__file__).with_name("weights.json")


class Weights(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: Literal[1]
    when: WhenWeights
    curve: AccuracyCurve

    @cached_property
    def version(self) -> str:
        return sha256(self.model_dump_json().encode()).hexdigest()[:12]


def load_weights(path: Path | None) -> Weights:
    try:
        return Weights.model_validate_json((path or SHIPPED).read_bytes())
    except ValidationError as error:
        raise UserError(f"{path} is not a weights file: {error.errors()[0]['msg']}") from None
