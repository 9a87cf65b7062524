"""Means with bootstrap intervals over people, and calibration."""

from collections.abc import Sequence
from math import nan
from typing import NamedTuple

import msgspec
import numpy as np
from numpy.typing import ArrayLike

RESAMPLES, _AT_ONCE = 1000, 50
MIN_PEOPLE = 5
"""Resampling fewer people says nothing about the next one."""
CALIBRATION_BINS = 10


class Estimate(msgspec.Struct):
    """A value with its 95% interval. What the data cannot give is NaN."""

    value: float = nan
    low: float = nan
    high: float = nan

    def exp(self) -> Estimate:
        return Estimate(*np.exp([self.value, self.low, self.high]).tolist())


def mean_over_people(values: ArrayLike, people: Sequence[object] | None = None) -> Estimate:
    """One person's values are alike, so whole people are resampled. By default each has one value."""
    values = np.asarray(values, np.float64)
    if not len(values):
        return Estimate()
    numbers: dict[object, int] = {}
    index = [numbers.setdefault(person, len(numbers)) for person in people or range(len(values))]
    if len(numbers) < MIN_PEOPLE:
        return Estimate(float(values.mean()))
    sums, counts, rng = np.bincount(index, values), np.bincount(index), np.random.default_rng(0)
    draws = (rng.integers(len(sums), size=(_AT_ONCE, len(sums))) for _ in range(RESAMPLES // _AT_ONCE))
    low, high = np.quantile([sums[draw].sum(axis=1) / counts[draw].sum(axis=1) for draw in draws], [0.025, 0.975])
    # Rounding keeps differences that cancel at exactly zero, which verdicts depend on.
    return Estimate(*(np.round([values.mean(), low, high], 9) + 0.0).tolist())


class CalibrationBin(NamedTuple):
    stated: float
    observed: float


class Calibration(msgspec.Struct):
    forecasts: int
    error: float
    """The mean distance between stated and observed probability, over bins of equal count."""
    bins: list[CalibrationBin]


def calibration(probabilities: ArrayLike, happened: ArrayLike) -> Calibration:
    """
    >>> round(calibration([0.2] * 10 + [0.9] * 10, [False] * 10 + [True] * 10).error, 6)
    0.15
    """
    stated, observed = np.asarray(probabilities, np.float64), np.asarray(happened, np.float64)
    if len(stated) < CALIBRATION_BINS:
        return Calibration(len(stated), nan, [])
    parts = np.array_split(np.argsort(stated, kind="stable"), CALIBRATION_BINS)
    bins = [CalibrationBin(float(stated[part].mean()), float(observed[part].mean())) for part in parts]
    return Calibration(len(stated), float(np.mean([abs(one.stated - one.observed) for one in bins])), bins)
