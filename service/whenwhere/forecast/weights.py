"""The weights file: all that `fit` learns from a population, and nothing about any person or place."""

import json
import re
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, ValidationError, model_validator

from whenwhere.common.table import Reader
from whenwhere.errors import UserError
from whenwhere.forecast.asking import AskedWeights
from whenwhere.forecast.company.ranking import CompanyWeights
from whenwhere.forecast.predictability.curve import AccuracyCurve
from whenwhere.forecast.routines import RoutineWeights
from whenwhere.forecast.when.weights import WhenWeights
from whenwhere.forecast.where.ranking import WhereWeights

SHIPPED = Path(__file__).with_name("weights.json")
MAX_BYTES = 1 << 20
WEIGHTS_TABLE = "weights"


class Learned(BaseModel):
    """Where a running service's weights come from."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    prior: str
    epoch: int


class Weights(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    format: Literal[1, 2]
    """The first has no `routine` or `asked`, and takes the shipped ones."""
    fitted_until: AwareDatetime
    """Nothing later went into the weights, so forecasts from then on are a fair test of them."""
    when: WhenWeights
    where: WhereWeights
    company: CompanyWeights
    curve: AccuracyCurve
    routine: RoutineWeights = Field(default_factory=lambda: load_weights(None).routine)
    asked: AskedWeights = Field(default_factory=lambda: load_weights(None).asked)
    learned: Learned | None = None

    @cached_property
    def version(self) -> str:
        """A digest of the numbers, so that a file edited by hand has a version of its own.

        Workers side by side learn slightly different rankings than a replay does, so those are left out once learned.
        """
        dumped = self.model_dump(mode="json", exclude_unset=True, include={"learned", "when"} if self.learned else None)
        return sha256(json.dumps(dumped).encode()).hexdigest()[:12]

    def changed(self, **parts: object) -> Weights:
        fields = {name: part for name, part in (dict(self) | parts).items() if part is not None}
        return Weights.model_validate(fields | {"format": 2})

    def save(self, path: Path | str) -> None:
        text = json.dumps({"version": self.version} | self.model_dump(mode="json", exclude_unset=True), indent=2)
        lists_on_one_line = re.sub(r"\[[^][{]*\]", lambda found: json.dumps(json.loads(found[0])), text)
        Path(path).write_text(lists_on_one_line + "\n", encoding="utf-8")

    @model_validator(mode="before")
    @classmethod
    def _without_version(cls, data: object) -> object:
        return {name: part for name, part in data.items() if name != "version"} if isinstance(data, dict) else data


def load_weights(path: Path | None) -> Weights:
    """Read a weights file, or without one the shipped weights."""
    path = path or SHIPPED
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) <= MAX_BYTES:
            return Weights.model_validate_json(content)
        cause = f"it is over {MAX_BYTES:,} bytes"
    except OSError as error:
        raise UserError(f"{path}: cannot read the weights: {error.strerror}") from None
    except ValidationError as error:
        cause = _explain(error)
    raise UserError(f"{path} is not a usable weights file: {cause}; `whenwhere fit` writes one")


def learned_weights(prior: Weights, read: Reader, epoch: int) -> Weights:
    """Those of an epoch, unless nothing had been learned by then from this prior."""
    [stored] = read(WEIGHTS_TABLE, [epoch])
    weights = Weights.model_validate_json(stored) if stored else prior
    return weights if weights.learned and weights.learned.prior == prior.version else prior


def _explain(error: ValidationError) -> str:
    problems = error.errors()
    if any(problem["loc"] == ("format",) and problem["type"] != "missing" for problem in problems):
        return "its format is that of another release of whenwhere"
    field = ".".join(map(str, problems[0]["loc"]))
    return f"{field}: {problems[0]['msg']}" if field else problems[0]["msg"]
