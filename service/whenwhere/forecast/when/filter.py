"""A person's ARMA(1, 1) on log gaps, with its level and φ as the state of a Kalman filter.

    ln gapₜ = usualₜ + level + φ·xₜ₋₁ − θ·εₜ₋₁ + εₜ

`usual` is the population's regression on the features, and x is a log gap less its `usual`. Everyone starts
at level zero and the population's φ, so there is a forecast from the first meeting.
"""

from math import log
from typing import NamedTuple, TypeAlias

import numpy as np

from whenwhere.common.compiling import kernel
from whenwhere.forecast import kalman
from whenwhere.forecast.model import MIN_GAP_H, Filter

NOISE = 3.5
"""Variance of ε. Forecasts depend only on the other variances' ratios to it, and those are fitted."""
PHI_VARIANCE, PHI_DRIFT = 0.01, 1e-5
LOG_GAP_RANGE = log(MIN_GAP_H), log(365 * 24)

_Numbers: TypeAlias = tuple[float, float, float, float, float, float, float, float]
"""Level, φ, their covariance (upper triangle), x, ε and `usual`. A named tuple would double the cost of a call."""


class Dynamics(NamedTuple):
    phi: float
    theta: float
    level_variance: float
    """Between people."""
    level_drift: float
    """Variance of a person's change from one meeting to the next."""


def advance(state: Filter, dynamics: Dynamics, gap_h: float | None, usual: float) -> float:
    """Learn from the gap that just ended, if any, and return the expected log of the next."""
    if gap_h is None or not state:
        numbers = first(dynamics.phi, dynamics.level_variance, usual)
    else:
        (a, b), (_, c) = state["covariance"]
        numbers = (*state["coefficients"], a, b, c, *state["deviations"], *state["errors"], state["usual"])
        numbers = step(dynamics.theta, dynamics.level_drift, log(gap_h), usual, *numbers)
    level, phi, a, b, c, deviation, error, usual = numbers
    state["orders"] = [1, 0, 1]
    state["coefficients"], state["covariance"] = [level, phi], [[a, b], [b, c]]
    state["gaps"] = [] if gap_h is None else [int(gap_h * 1000 + 0.5) / 1000]
    state["deviations"], state["errors"], state["usual"] = [deviation], [error], usual
    return float(expected(dynamics.theta, *numbers))


@kernel
def first(phi: float, level_variance: float, usual: float) -> _Numbers:
    return 0.0, rounded(phi, 1e4), rounded(level_variance, 1e6), 0.0, PHI_VARIANCE, 0.0, 0.0, rounded(usual, 1e3)


@kernel
def step(theta: float, drift: float, log_gap: float, next_usual: float, *numbers: float) -> _Numbers:
    level, phi, a, b, c, deviation, error, usual = numbers
    next_error = log_gap - expected(theta, *numbers)
    mean, covariance = np.array((level, phi)), np.array(((a, b), (b, c)))
    observed = log_gap - usual + theta * error
    kalman.update(mean, covariance, np.array((1.0, deviation)), observed, NOISE, np.array((drift, PHI_DRIFT)))
    return (
        rounded(mean[0], 1e4),
        rounded(mean[1], 1e4),
        rounded(covariance[0, 0], 1e6),
        rounded(covariance[0, 1], 1e6),
        rounded(covariance[1, 1], 1e6),
        rounded(log_gap - usual, 1e3),
        rounded(next_error, 1e3),
        rounded(next_usual, 1e3),
    )


@kernel
def expected(theta: float, *numbers: float) -> float:
    level, phi, _, _, _, deviation, error, usual = numbers
    return min(max(usual + level + phi * deviation - theta * error, LOG_GAP_RANGE[0]), LOG_GAP_RANGE[1])


@kernel
def rounded(value: float, steps_per_unit: float) -> float:
    """Rounded, so that it takes few characters in JSON. Adding zero turns -0.0 into 0.0."""
    return float(np.rint(value * steps_per_unit) / steps_per_unit + 0.0)
