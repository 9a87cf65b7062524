"""Fits what every person's filter starts from: the regression, φ and θ, and the level's variances."""

from typing import TypeAlias

import numpy as np
from scipy.optimize import minimize

from whenwhere.common.arrays import Floats, Ints
from whenwhere.common.compiling import kernel
from whenwhere.forecast.when.filter import NOISE, Dynamics, expected, first, step
from whenwhere.forecast.when.weights import WhenWeights

RIDGE = 30.0
DYNAMICS_STD = np.array([0.1, 0.1, 0.5, 0.5])
"""How far φ, θ and the logs of the variances are thought to differ between populations."""

Series: TypeAlias = tuple[Ints, Floats, Floats]
"""For each forecast: the person's one before (or -1), the log gap since, and the usual log of the next."""


def fit_regression(design: Floats, log_gaps: Floats, weights: Floats, prior: WhenWeights, prior_share: float) -> Floats:
    """Ridge regression. Gaps still open are left out; the rates, fitted afterwards, allow for them."""
    penalty, weighted = RIDGE * np.eye(design.shape[1]), design.T * weights
    fitted = np.linalg.solve(weighted @ design + penalty, weighted @ log_gaps)
    return np.asarray(prior_share * prior.regression() + (1 - prior_share) * fitted, np.float64)


def fit_dynamics(series: Series, weights: Floats, prior: Dynamics) -> Dynamics:
    previous, log_gaps, _ = series
    made, outcomes = previous[previous >= 0], log_gaps[previous >= 0]
    start = np.array([prior.phi, prior.theta, np.log(prior.level_variance), np.log(prior.level_drift)])

    def cost(point: Floats) -> float:
        errors = outcomes - expectations(*series, *_dynamics(point))[made]
        return float(weights[made] @ errors**2 / NOISE + np.sum(((point - start) / DYNAMICS_STD) ** 2))

    # The filter rounds its state, so the cost has no useful gradient.
    bounds = [(-0.9, 0.9), (-0.9, 0.9), (-7, 2), (-7, 2)]
    options = {"initial_simplex": np.vstack([start, start + np.diag(DYNAMICS_STD)]), "xatol": 0.01, "fatol": 0.01}
    best = minimize(cost, start, method="Nelder-Mead", bounds=bounds, options=options).x
    return Dynamics(*np.round(_dynamics(best), 4).tolist())


def _dynamics(point: Floats) -> Dynamics:
    phi, theta, log_variance, log_drift = point
    return Dynamics(phi, theta, np.exp(log_variance), np.exp(log_drift))


@kernel
def expectations(
    previous: Ints,
    log_gaps: Floats,
    usual: Floats,
    phi: float,
    theta: float,
    level_variance: float,
    level_drift: float,
) -> Floats:
    """What each person's filter would have expected at each forecast."""
    states = [first(phi, level_variance, value) for value in usual]
    results = np.empty(len(usual))
    for i in range(len(usual)):
        if previous[i] >= 0:
            states[i] = step(theta, level_drift, log_gaps[i], usual[i], *states[previous[i]])
        results[i] = expected(theta, *states[i])
    return results
