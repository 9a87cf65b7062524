"""The Kalman filter of both models. Its state is the coefficients of a regression, and they drift as a
random walk."""

import numpy as np

from whenwhere.common.arrays import Floats
from whenwhere.common.compiling import helper, kernel


@helper
def predict(coefficients: Floats, regressors: Floats) -> float:
    """HᵀΦ, summed in order: BLAS may add in an order that differs between machines."""
    total = 0.0
    for i in range(len(coefficients)):
        total += coefficients[i] * regressors[i]
    return total


@kernel
def update(
    coefficients: Floats, covariance: Floats, regressors: Floats, observed: float, noise: float, drift: Floats
) -> None:
    """Learn from one observation, changing `coefficients` (Φ) and `covariance` (P) in place.

    `regressors` is H, `noise` the observation's variance r, and `drift` the diagonal of Q.

    >>> level, variance = np.zeros(1), np.ones((1, 1))
    >>> update(level, variance, np.ones(1), 4.0, 1.0, np.zeros(1))
    >>> level.item(), variance.item()
    (2.0, 0.5)
    """
    size = len(coefficients)
    spread = np.empty(size)
    for i in range(size):
        covariance[i, i] += drift[i]
        spread[i] = predict(covariance[i], regressors)
    # Rounding can leave HᵀPH just below zero once P has shrunk by many orders of magnitude.
    variance = max(predict(spread, regressors), 0.0) + noise
    error = observed - predict(coefficients, regressors)
    for i in range(size):
        coefficients[i] += spread[i] * error / variance
        for j in range(size):
            covariance[i, j] -= spread[i] * spread[j] / variance
