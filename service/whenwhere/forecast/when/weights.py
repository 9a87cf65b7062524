"""What the time forecast learns from a population."""

from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from whenwhere.common.arrays import Floats
from whenwhere.forecast.coefficients import Weight
from whenwhere.forecast.when.features import FEATURES
from whenwhere.forecast.when.filter import Dynamics
from whenwhere.forecast.when.hazard import EDGES_H, STRETCHES

REGRESSORS = ("constant", *FEATURES)
EFFECTS = (*FEATURES, "pace", "unexplained", "filter", "filter_squared")
KNOTS_H = (0.5, 3, 24, 168, 1500)

_MIDDLES = np.log(np.maximum(EDGES_H[:-1], EDGES_H[1] / 2) * EDGES_H[1:]) / 2
BLEND: Floats = np.array([np.interp(_MIDDLES, np.log(KNOTS_H), knot) for knot in np.eye(len(KNOTS_H))])
"""How much each knot (row) counts in each stretch (column)."""

Positive = Annotated[float, Field(ge=1e-6, le=100)]
AtKnots = Annotated[list[Weight], Field(min_length=len(KNOTS_H), max_length=len(KNOTS_H))]


class WhenWeights(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    hours: list[Positive] = Field(min_length=24, max_length=24)
    """How readily people meet in each local hour, from midnight."""
    days: list[Positive] = Field(min_length=7, max_length=7)
    """From Monday."""
    usual: dict[str, Weight]
    """The regression of the log gap on `REGRESSORS`. Here and in `effects`, one that is left out is zero."""
    phi: float = Field(gt=-1, lt=1)
    theta: float = Field(gt=-1, lt=1)
    level_variance: Positive
    level_drift: Positive
    log_rates: list[Weight] = Field(min_length=STRETCHES, max_length=STRETCHES)
    """Of meetings an hour in each stretch, before the effects."""
    effects: dict[str, AtKnots]
    """What each of `EFFECTS` adds to the log rate, `KNOTS_H` after the last meeting."""

    @model_validator(mode="after")
    def _names_match(self) -> Self:
        if wrong := (self.usual.keys() - REGRESSORS) | (self.effects.keys() - EFFECTS):
            raise ValueError(f"unknown features: {', '.join(sorted(wrong))}")
        return self

    def dynamics(self) -> Dynamics:
        return Dynamics(self.phi, self.theta, self.level_variance, self.level_drift)

    def regression(self) -> Floats:
        return np.array([self.usual.get(name, 0.0) for name in REGRESSORS])

    def effects_at_knots(self) -> Floats:
        return np.array([self.effects.get(name, [0.0] * len(KNOTS_H)) for name in EFFECTS])
