"""The three least-squares fits of σ(s)."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import optimize

from whenwhere.common.arrays import Floats
from whenwhere.forecast.predictability.curve import Shape, spread

_MIN_WIDTH_BITS = 0.25
"""A narrower Gaussian would fit the noise of a bin or two."""


class SpreadFit(NamedTuple):
    shape: Shape
    coefficients: tuple[float, ...]
    mse: float
    bic: float


def fit_spreads(s: Floats, std: Floats) -> list[SpreadFit]:
    """A quadratic, a Gaussian and a sum of two, each the best of several starts."""
    peaks, height, width = np.linspace(s[0], s[-1], 4), std.mean(), max(np.ptp(s) / 4, _MIN_WIDTH_BITS)
    one = _fit_gaussians("gaussian", s, std, [[height, peak, 2 * width] for peak in peaks])
    starts = [[*one.coefficients, 0, peak, width] for peak in peaks]
    starts += [[height, peaks[i], width, height, peaks[j], width] for i, j in ((0, 2), (1, 2), (1, 3))]
    two = _fit_gaussians("two_gaussians", s, std, starts)
    return [_scored("quadratic", np.polyfit(s, std, 2), s, std), one, two]


def _fit_gaussians(shape: Shape, s: Floats, std: Floats, starts: Sequence[Sequence[float]]) -> SpreadFit:
    # Where σ only falls, an unbounded peak runs off to infinity.
    lowest, highest = [0, s[0] - 5, _MIN_WIDTH_BITS], [1, s[-1] + 5, 100]
    bounds = np.tile([lowest, highest], len(starts[0]) // 3)
    fits = [
        optimize.least_squares(lambda x: spread(shape, x, s) - std, start, bounds=bounds, max_nfev=100)
        for start in starts
    ]
    return _scored(shape, min(fits, key=lambda fit: fit.cost).x, s, std)


def _scored(shape: Shape, fitted: Floats, s: Floats, std: Floats) -> SpreadFit:
    coefficients = tuple(round(value, 6) for value in fitted.tolist())
    mse = float(np.mean((spread(shape, coefficients, s) - std) ** 2))
    bic = len(s) * math.log(max(mse, 1e-12)) + len(coefficients) * math.log(len(s))
    return SpreadFit(shape, coefficients, mse, bic)
