"""statsmodels' ARMA with its likelihood compiled. A fit asks for that hundreds of times."""

from math import log, pi
from typing import Any

import numpy as np
from statsmodels.tools.numdiff import approx_fprime
from statsmodels.tsa.arima.model import ARIMA

from whenwhere.common.arrays import Floats
from whenwhere.common.compiling import kernel

_STEP = 1e-5
"""Of the differences that stand for the gradient, as in statsmodels."""


class QuickArma(ARIMA):
    def __init__(self, series: Floats, p: int, q: int) -> None:
        super().__init__(series, order=(p, 0, q), trend="n", enforce_invertibility=True, concentrate_scale=True)
        self._series, self._p = np.ascontiguousarray(series), p

    def fitted(self) -> Any:
        return self.fit(cov_type="none", method_kwargs={"approx_grad": False, "epsilon": None})

    def loglike(self, params: Floats, *_: object, **__: object) -> float:
        """Only the optimiser calls this, with parameters that are not yet constrained."""
        constrained = self.transform_params(params)
        return float(log_likelihood(self._series, constrained[: self._p], constrained[self._p :]))

    def score(self, params: Floats, *_: object, **__: object) -> Floats:
        return np.ravel(approx_fprime(params, self.loglike, _STEP))


@kernel(error_model="numpy")
def log_likelihood(series: Floats, ar: Floats, ma: Floats) -> float:
    """Exact, at the best variance, by the Kalman filter on Harvey's form. `ma` has statsmodels' sign."""
    size = max(len(ar), len(ma) + 1)
    phi, shock, state = np.zeros(size), np.zeros(size), np.zeros(size + 1)
    for i in range(size):
        phi[i], shock[i] = ar[i] if i < len(ar) else 0.0, 1.0 if not i else ma[i - 1] if i <= len(ma) else 0.0
    covariance, first, squares, logs = _stationary(phi, shock), np.zeros(size + 1), 0.0, 0.0
    for value in series:
        error, variance = value - state[0], covariance[0, 0]
        squares, logs = squares + error * error / variance, logs + log(variance)
        for i in range(size):
            first[i] = covariance[0, i]
        # The state's first entry has now been seen, so only the others, which move up by one, stay uncertain.
        for i in range(size):
            state[i] = phi[i] * value + state[i + 1] + first[i + 1] * error / variance
            for j in range(size):
                covariance[i, j] = (
                    covariance[i + 1, j + 1] - first[i + 1] * first[j + 1] / variance + shock[i] * shock[j]
                )
    return -(len(series) * (log(2 * pi * squares / len(series)) + 1) + logs) / 2


@kernel
def _stationary(phi: Floats, shock: Floats) -> Floats:
    """The state's covariance in the long run, by doubling the steps summed, with a last row and column of zeros."""
    size = len(phi)
    power, total = np.zeros((size + 1, size + 1)), np.zeros((size + 1, size + 1))
    for i in range(size):
        power[i, 0], power[i, i + 1] = phi[i], i + 1 < size
        for j in range(size):
            total[i, j] = shock[i] * shock[j]
    for _ in range(60):
        further, added = power @ total @ power.T, 0.0
        for i in range(size):
            added += further[i, i]
            for j in range(size):
                total[i, j] += further[i, j]
        if added < 1e-17:
            break
        power = power @ power
    return total
