"""The accuracy to expect at a given real entropy s: a Gaussian with mean μ(s) and deviation σ(s).

"Functional Gaussian Distribution Modelling of Mobility Prediction Accuracy for Wireless Users".
"""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, model_validator

from whenwhere.common.arrays import Floats
from whenwhere.messages.outputs import ExpectedAccuracy

BINS_PER_BIT = 20
MIN_STD = 0.001
"""A fitted quadratic can dip below zero."""

type Shape = Literal["quadratic", "gaussian", "two_gaussians"]
COEFFICIENTS: dict[Shape, int] = {"quadratic": 3, "gaussian": 3, "two_gaussians": 6}


def entropy_bin(entropy: float) -> int:
    """Bins are 0.05 bits wide and numbered by their upper edge, which they include.

    >>> entropy_bin(3.55) / BINS_PER_BIT, entropy_bin(3.551) / BINS_PER_BIT
    (3.55, 3.6)
    """
    return math.ceil(entropy * BINS_PER_BIT - 1e-9)


def spread(shape: Shape, coefficients: Sequence[float], s: Floats) -> Floats:
    """a·s² + b·s + c, or a sum of terms a·exp(−((s − b)/c)²), for each a, b, c in `coefficients`."""
    if shape == "quadratic":
        return np.asarray(np.polyval(coefficients, s))
    a, b, c = np.reshape(coefficients, (-1, 3)).T
    return np.asarray(np.exp(-(((s[:, None] - b) / c) ** 2)) @ a)


class AccuracyCurve(BaseModel):
    """μ(s) = intercept + slope·s and σ(s), as fitted between two entropies."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    intercept: float
    slope: float
    std_shape: Shape
    std_coefficients: tuple[float, ...]
    min_entropy: float = Field(ge=0)
    max_entropy: float = Field(le=32)

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        if len(self.std_coefficients) != COEFFICIENTS[self.std_shape]:
            raise ValueError(f"{self.std_shape} takes {COEFFICIENTS[self.std_shape]} coefficients")
        if self.std_shape != "quadratic" and 0 in self.std_coefficients[2::3]:
            raise ValueError("a Gaussian's width cannot be zero")
        if self.min_entropy > self.max_entropy:
            raise ValueError("min_entropy is above max_entropy")
        return self

    def mean(self, s: Floats) -> Floats:
        return np.clip(self.intercept + self.slope * self._in_range(s), 0, 1)

    def std(self, s: Floats) -> Floats:
        return np.clip(spread(self.std_shape, self.std_coefficients, self._in_range(s)), MIN_STD, 1)

    def expected(self, entropy: float) -> ExpectedAccuracy:
        """The curve at the bin of `entropy`.

        >>> PUBLISHED.expected(2.48)
        {'mean': 0.553, 'std': 0.094094}
        """
        by_bin = self._by_bin
        return by_bin[min(entropy_bin(entropy), len(by_bin) - 1)].copy()

    def _in_range(self, s: Floats) -> Floats:
        return np.clip(s, self.min_entropy, self.max_entropy)

    @cached_property
    def _by_bin(self) -> list[ExpectedAccuracy]:
        s = np.arange(entropy_bin(self.max_entropy) + 1, dtype=np.float64) / BINS_PER_BIT
        rows = np.column_stack([self.mean(s), self.std(s)]).round(6).tolist()
        return [{"mean": mean, "std": std} for mean, std in rows]


PUBLISHED = AccuracyCurve(
    intercept=0.9845,
    slope=-0.1726,
    std_shape="gaussian",
    std_coefficients=(0.09415, 2.548, 1.96),
    min_entropy=0,
    max_entropy=5.7,
)
"""The paper's curve, from call records, taken as far as its line stays positive. Too high for check-ins."""
