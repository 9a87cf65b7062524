"""Fits the rates of meeting by penalised maximum likelihood, which for them is a Poisson regression."""

from collections.abc import Iterable

import numpy as np
from scipy.linalg import block_diag
from scipy.optimize import minimize

from whenwhere.common.arrays import Flags, Floats
from whenwhere.forecast.when.clock import reading
from whenwhere.forecast.when.hazard import EDGES_H, STRETCHES
from whenwhere.forecast.when.weights import BLEND, EFFECTS, KNOTS_H, WhenWeights

RATE_RIDGE, RATE_SMOOTHING = 2.0, 5.0
EFFECT_RIDGE, EFFECT_SMOOTHING = 10.0, 20.0


def exposures(clocks: Iterable[Floats], at_h: Floats, wait_h: Floats, ended: Flags) -> tuple[Floats, Flags]:
    """For each gap and stretch: the hours waited in it on the person's clock, and whether it ended there."""
    edges_h = at_h[:, None] + np.minimum(EDGES_H, wait_h[:, None])
    readings = [[reading(clock, edge) for edge in row.tolist()] for clock, row in zip(clocks, edges_h, strict=True)]
    last = np.searchsorted(EDGES_H, wait_h) - 1
    return np.diff(readings), (last[:, None] == np.arange(STRETCHES)) & ended[:, None]


def fit_rates(
    values: Floats, exposure_h: Floats, met: Flags, weights: Floats, prior: WhenWeights, prior_share: float
) -> tuple[Floats, Floats]:
    """The baseline log rates, and the effects at the knots.

    Effects are drawn towards the prior's on thin data and towards zero on ample data, so that fitting the
    same data again, from the last result, does not undo the penalty.
    """
    mean = np.average(values, axis=0, weights=weights)
    design = np.column_stack([np.ones(len(values)), values - mean])
    exposure_h, events = exposure_h * weights[:, None], met * weights[:, None]
    prior_effects = prior.effects_at_knots()
    centre = np.concatenate([prior.log_rates + mean @ prior_effects @ BLEND, prior_share * prior_effects.ravel()])
    # For each stretch, the matrix that turns all the weights into that stretch's coefficients of `design`.
    expand = np.array(
        [block_diag(np.eye(STRETCHES)[i], np.kron(np.eye(len(EFFECTS)), BLEND[:, i])) for i in range(STRETCHES)]
    )
    penalty = block_diag(
        _penalty(STRETCHES, RATE_RIDGE, RATE_SMOOTHING),
        *[_penalty(len(KNOTS_H), EFFECT_RIDGE, EFFECT_SMOOTHING)] * len(EFFECTS),
    )

    def cost(point: Floats) -> tuple[float, Floats]:
        log_rates, pull = design @ (expand @ point).T, penalty @ (point - centre)
        expected = exposure_h * np.exp(log_rates)
        gradient = np.einsum("sc,scw->w", (expected - events).T @ design, expand) + pull
        return np.sum(expected - events * log_rates) + pull @ (point - centre) / 2, gradient

    def hessian(point: Floats) -> Floats:
        expected = exposure_h * np.exp(design @ (expand @ point).T)
        parts = (to.T @ ((design.T * column) @ design) @ to for to, column in zip(expand, expected.T, strict=True))
        return np.asarray(sum(parts, penalty), np.float64)

    best = minimize(cost, centre, jac=True, hess=hessian, method="trust-exact").x
    effects = best[STRETCHES:].reshape(prior_effects.shape)
    return best[:STRETCHES] - mean @ effects @ BLEND, effects


def _penalty(size: int, ridge: float, smoothing: float) -> Floats:
    steps = np.diff(np.eye(size), axis=0)
    return ridge * np.eye(size) + smoothing * steps.T @ steps
