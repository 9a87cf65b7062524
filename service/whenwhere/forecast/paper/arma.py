"""ARMA(p, q) on a person's gaps, xₜ = Σφᵢxₜ₋ᵢ + εₜ − Σθⱼεₜ₋ⱼ, with Φ kept up to date by the Kalman filter."""

from operator import mul
from typing import TypedDict

import numpy as np

from whenwhere.forecast import kalman
from whenwhere.forecast.model import MIN_GAP_H

MAX_GAP_H = 100 * 365 * 24
"""A forecast must be a date."""


class Arma(TypedDict):
    """Lists run from the newest value to the oldest."""

    orders: list[int]
    """p, d and q."""
    coefficients: list[float]
    """Φ."""
    covariance: list[list[float]]
    theta: list[float]
    variance: float
    """σ²."""
    mean: float
    """The series, after differencing, is centred on this."""
    gaps: list[float]
    """The last p + d gaps, in hours."""
    errors: list[float]
    """The last q forecast errors."""


def next_gap_h(arma: Arma) -> float:
    return min(max(_expected(arma, _lags(arma)), MIN_GAP_H), MAX_GAP_H)


def advance(arma: Arma, gap_h: float, learn: bool = True) -> None:
    """Take in the next gap. With `learn` this is the paper's AlgKF; without, Φ stays as fitted: AlgMLE."""
    lags = _lags(arma)
    error = gap_h - _expected(arma, lags)
    if learn and lags:
        phi, covariance = np.array(arma["coefficients"]), np.array(arma["covariance"])
        noise = (1 + _dot(arma["theta"], arma["theta"])) * arma["variance"]
        kalman.update(phi, covariance, np.array(lags), gap_h - _origin(arma), noise, np.zeros(len(lags)))
        # After a very regular run one surprise would carry Φ into the hundreds, and the forecast years ahead.
        if is_stable(phi.tolist()):
            arma["coefficients"], arma["covariance"] = phi.tolist(), covariance.tolist()
    arma["gaps"] = [gap_h, *arma["gaps"]][:-1]
    arma["errors"] = [error, *arma["errors"]][:-1]


def is_stable(phi: list[float]) -> bool:
    """Whether an autoregression is stationary, by the Levinson recursion run backwards.

    >>> is_stable([1.2, -0.5]), is_stable([0.7, 0.5])
    (True, False)
    """
    while phi:
        *phi, last = phi
        if abs(last) >= 1:
            return False
        phi = [(own + last * other) / (1 - last * last) for own, other in zip(phi, reversed(phi), strict=True)]
    return True


def _expected(arma: Arma, lags: list[float]) -> float:
    return _origin(arma) + _dot(arma["coefficients"], lags) - _dot(arma["theta"], arma["errors"])


def _lags(arma: Arma) -> list[float]:
    p, d, _ = arma["orders"]
    gaps, mean = arma["gaps"], arma["mean"]
    return [gaps[i] - (gaps[i + 1] if d else 0.0) - mean for i in range(p)]


def _origin(arma: Arma) -> float:
    """The gap that a zero in the centred, differenced series stands for."""
    return arma["mean"] + (arma["gaps"][0] if arma["orders"][1] else 0.0)


def _dot(left: list[float], right: list[float]) -> float:
    return float(sum(map(mul, left, right, strict=False)))
