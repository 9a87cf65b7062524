"""Fits a softmax to observed choices (McFadden's conditional logit), drawn towards prior weights."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from whenwhere.common.arrays import Floats


class Choice(NamedTuple):
    options: Floats
    """A row of features for each."""
    chosen: int
    importance: float = 1.0


def fit_choices(choices: Sequence[Choice], prior: Floats, prior_std: float) -> Floats:
    """The most probable weights, given a Gaussian prior on each.

    >>> coin = np.array([[1.0], [0.0]])
    >>> tosses = [Choice(coin, 0, importance=3), Choice(coin, 1)]
    >>> np.exp(fit_choices(tosses, np.zeros(1), prior_std=1000)).round(3)
    array([3.])
    """
    if not choices:
        return prior
    rows = np.concatenate([choice.options for choice in choices])
    sizes = np.array([len(choice.options) for choice in choices])
    starts = np.cumsum(sizes) - sizes
    chosen = starts + [choice.chosen for choice in choices]
    importance = np.array([choice.importance for choice in choices])
    row_importance, observed = np.repeat(importance, sizes), importance @ rows[chosen]

    def log_probabilities(weights: Floats) -> Floats:
        scores = rows @ weights
        return np.asarray(scores - np.repeat(np.logaddexp.reduceat(scores, starts), sizes))

    def loss(weights: Floats) -> tuple[float, Floats]:
        log_p, shift = log_probabilities(weights), (weights - prior) / prior_std
        expected = (row_importance * np.exp(log_p)) @ rows
        return shift @ shift / 2 - importance @ log_p[chosen], expected - observed + shift / prior_std

    def curvature(weights: Floats) -> Floats:
        weighted = rows * np.exp(log_probabilities(weights))[:, None]
        means = np.add.reduceat(weighted, starts)
        weighted *= row_importance[:, None]
        return np.asarray(weighted.T @ rows - (means.T * importance) @ means + np.eye(len(prior)) / prior_std**2)

    return np.asarray(minimize(loss, prior, jac=True, hess=curvature, method="trust-exact").x)
