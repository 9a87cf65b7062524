"""Named weights of a linear score, and rows of features with the same names."""

from math import exp
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from whenwhere.common.arrays import Floats
from whenwhere.common.compiling import helper

Weight = Annotated[float, Field(ge=-100, le=100)]


class Coefficients(BaseModel):
    """Each weight defaults to zero, so a file from before a feature was added means what it meant."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def row(cls) -> np.dtype[np.void]:
        return np.dtype([(name, np.float64) for name in cls.model_fields], align=True)

    @classmethod
    def from_vector(cls, vector: Floats) -> Self:
        return cls(**dict(zip(cls.model_fields, vector.round(3).tolist(), strict=True)))

    def vector(self) -> Floats:
        return np.array([weight for _, weight in self])


@helper
def logistic(log_odds: float) -> float:
    return 1 / (1 + exp(min(-log_odds, 700.0)))


@helper
def rounded(value: float, steps_per_unit: float) -> float:
    """So that it takes few characters in JSON. Adding zero turns -0.0 into 0.0."""
    return float(np.rint(value * steps_per_unit) / steps_per_unit + 0.0)
