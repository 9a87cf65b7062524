"""A person's ARMA(1, 1) on log gaps, with its level and φ as the state of a Kalman filter.

    ln gapₜ = usualₜ + level + φ·xₜ₋₁ − θ·εₜ₋₁ + εₜ

`usual` is the population's regression on the features, and x is a log gap less its `usual`. Everyone starts
at level zero and the population's φ, so there is a forecast from the first meeting.
"""

from math import isnan, log, nan
from typing import NamedTuple

import numpy as np

from whenwhere.common.arrays import Floats
from whenwhere.common.compiling import helper, kernel
from whenwhere.forecast import kalman
from whenwhere.forecast.coefficients import rounded
from whenwhere.forecast.model import MIN_GAP_H, Filter

NOISE = 3.5
"""Variance of ε. Forecasts depend only on the other variances' ratios to it, and those are fitted."""
PHI_VARIANCE, PHI_DRIFT = 0.01, 1e-5
LOG_GAP_RANGE = log(MIN_GAP_H), log(365 * 24)
_DEVIATION, _ERROR, _USUAL = 6, 7, 8


class Dynamics(NamedTuple):
    phi: float
    theta: float
    level_variance: float
    """Between people."""
    level_drift: float
    """Variance of a person's change from one meeting to the next."""


def numbers_in(state: Filter) -> list[float]:
    """Level, φ, their covariance by rows, x, ε and `usual`."""
    if not state:
        return [nan] * 9
    first, second = state["covariance"]
    return [*state["coefficients"], *first, *second, *state["deviations"], *state["errors"], state["usual"]]


def store_numbers(state: Filter, numbers: list[float], gap_h: float | None) -> None:
    state["orders"] = [1, 0, 1]
    state["coefficients"], state["covariance"] = numbers[:2], [numbers[2:4], numbers[4:6]]
    state["gaps"] = [] if gap_h is None else [int(gap_h * 1000 + 0.5) / 1000]
    state["deviations"], state["errors"], state["usual"] = [numbers[_DEVIATION]], [numbers[_ERROR]], numbers[_USUAL]


@kernel
def advance(numbers: Floats, dynamics: Dynamics, gap_h: float, usual: float) -> float:
    """Learn from the gap that just ended, changing `numbers`, and return the expected log of the next.

    At a first meeting the gap is not a number.
    """
    if isnan(gap_h + numbers[0]):
        numbers[:] = 0.0
        numbers[1], numbers[2], numbers[5] = dynamics.phi, dynamics.level_variance, PHI_VARIANCE
    else:
        deviation, error = log(gap_h) - numbers[_USUAL], log(gap_h) - _expected(numbers, dynamics.theta)
        regressors, drift = np.empty(2), np.empty(2)
        regressors[0], regressors[1], drift[0], drift[1] = 1.0, numbers[_DEVIATION], dynamics.level_drift, PHI_DRIFT
        observed = deviation + dynamics.theta * numbers[_ERROR]
        kalman.update(numbers[:2], numbers[2:6].reshape(2, 2), regressors, observed, NOISE, drift)
        numbers[_DEVIATION], numbers[_ERROR] = deviation, error
    numbers[_USUAL] = usual
    for i in range(len(numbers)):
        numbers[i] = rounded(numbers[i], 1e4 if i < 2 else 1e6 if i < _DEVIATION else 1e3)
    return _expected(numbers, dynamics.theta)


@helper
def _expected(numbers: Floats, theta: float) -> float:
    log_gap = numbers[_USUAL] + numbers[0] + numbers[1] * numbers[_DEVIATION] - theta * numbers[_ERROR]
    return float(min(max(log_gap, LOG_GAP_RANGE[0]), LOG_GAP_RANGE[1]))
