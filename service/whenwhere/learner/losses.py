"""The likelihoods of the outcomes: a choice among options, a wait at some rates, and a number."""

import numpy as np

from whenwhere.common.arrays import Flags, Floats, Ints
from whenwhere.forecast.when.weights import BLEND
from whenwhere.learner.belief import Loss


def choice_loss(rows: Floats, offsets: Floats, sizes: Ints, is_right: Flags, importance: Floats) -> Loss:
    """A softmax (McFadden's conditional logit). `rows` has each choice's options in turn, and one or more are right."""
    starts, row_importance = np.cumsum(sizes) - sizes, np.repeat(importance, sizes)

    def loss(weights: Floats) -> tuple[float, Floats, Floats]:
        if not len(sizes):
            return 0.0, 0 * weights, np.zeros((len(weights), len(weights)))
        scores = rows @ weights + offsets
        odds = np.exp(np.maximum(scores - np.repeat(np.maximum.reduceat(scores, starts), sizes), -300))
        total, right = np.add.reduceat(odds, starts), np.add.reduceat(odds * is_right, starts)
        chances = odds / np.repeat(total, sizes)
        gradient = (row_importance * (chances - odds * is_right / np.repeat(right, sizes))) @ rows
        weighted = rows * chances[:, None]
        means = np.add.reduceat(weighted, starts)
        hessian = (weighted.T * row_importance) @ rows - (means.T * importance) @ means
        return float(importance @ np.log(total / right)), gradient, hessian

    return loss


def trust_loss(stated: Floats, was_right: Flags, importance: Floats) -> Loss:
    odds = np.log((stated + 1e-6) / (1 - stated + 1e-6))
    return logistic_loss(np.column_stack([np.ones(len(odds)), odds]), was_right, importance)


def logistic_loss(rows: Floats, happened: Flags, importance: Floats) -> Loss:
    def loss(weights: Floats) -> tuple[float, Floats, Floats]:
        scores = rows @ weights
        normal = np.logaddexp(0, scores)
        chances = np.exp(scores - normal)
        hessian = (rows.T * (importance * chances * (1 - chances))) @ rows
        return float(importance @ (normal - happened * scores)), (importance * (chances - happened)) @ rows, hessian

    return loss


def any_loss(rows: Floats, happened: Flags, importance: Floats) -> Loss:
    """Whether there was any of a Poisson count, whose log mean is the score."""

    def loss(weights: Floats) -> tuple[float, Floats, Floats]:
        means = np.exp(np.clip(rows @ weights, -30, 5))
        slopes = means / np.expm1(means)
        value = importance @ np.where(happened, -np.log(-np.expm1(-means)), means)
        return (
            float(value),
            (importance * np.where(happened, -slopes, means)) @ rows,
            (rows.T * (importance * means * slopes)) @ rows,
        )

    return loss


def square_loss(rows: Floats, targets: Floats, precision: Floats) -> Loss:
    hessian = (rows.T * precision) @ rows

    def loss(weights: Floats) -> tuple[float, Floats, Floats]:
        errors = rows @ weights - targets
        return float(precision @ errors**2 / 2), (precision * errors) @ rows, hessian

    return loss


def rate_loss(values: Floats, exposure_h: Floats, events: Floats) -> Loss:
    """A Poisson regression, by wait and stretch. The weights are each stretch's log rate, then the effects by knot."""
    knots, stretches = BLEND.shape
    design, size = np.column_stack([np.ones(len(values)), values]), values.shape[1]
    # For each stretch, the matrix that turns all the weights into that stretch's coefficients of `design`.
    expand = np.zeros((stretches, size + 1, stretches + size * knots))
    expand[:, 0, :stretches] = np.eye(stretches)
    expand[:, 1:, stretches:] = np.einsum("ef,ks->sefk", np.eye(size), BLEND).reshape(stretches, size, -1)
    flat = expand.reshape(-1, expand.shape[2])
    products = (design[:, :, None] * design[:, None, :]).reshape(len(design), (size + 1) ** 2)

    def loss(weights: Floats) -> tuple[float, Floats, Floats]:
        log_rates = design @ (expand @ weights).T
        expected = exposure_h * np.exp(np.minimum(log_rates, 30))
        blocks = (expected.T @ products).reshape(stretches, size + 1, size + 1)
        hessian = flat.T @ (blocks @ expand).reshape(flat.shape)
        return float(np.sum(expected - events * log_rates)), ((expected - events).T @ design).ravel() @ flat, hessian

    return loss
