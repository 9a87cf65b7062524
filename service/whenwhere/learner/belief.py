"""Recursive Bayesian regression. All that old outcomes said is kept as one quadratic, by Laplace's approximation."""

from collections.abc import Callable

import msgspec
import numpy as np

from whenwhere.common.arrays import Floats

type Loss = Callable[[Floats], tuple[float, Floats, Floats]]
"""Of some weights: minus the log likelihood of new outcomes, its gradient and its Hessian."""
_MOST_STEPS = 30
_SETTLED = 0.05
"""A gain in log likelihood that is not worth another step."""
_LARGEST_WEIGHT = 30


class Evidence(msgspec.Struct, array_like=True):
    curvature: bytes = b""
    pull: bytes = b""


def updated(
    prior: Floats, precision: Floats, evidence: Evidence, kept: float, start: Floats, loss: Loss
) -> tuple[Floats, Evidence]:
    """The most probable weights, when old evidence counts for `kept` of what it did.

    >>> def two_of_three(w):  # a coin's log odds
    ...     p = 1 / (1 + np.exp(-w))
    ...     return float(-np.log(p * p * (1 - p))[0]), 3 * p - 2, np.diag(3 * p * (1 - p))
    >>> np.exp(updated(np.zeros(1), np.eye(1) / 1e6, Evidence(), 1, np.zeros(1), two_of_three)[0]).round(1)
    array([2.])
    """
    size = len(prior)
    curvature = kept * np.frombuffer(evidence.curvature or bytes(8 * size * size)).reshape(size, size)
    pull = kept * np.frombuffer(evidence.pull or bytes(8 * size))
    both, target = precision + curvature, precision @ prior + pull

    def cost(weights: Floats, value: float) -> float:
        return float(value + weights @ (both @ weights / 2 - target))

    weights, (value, gradient, hessian) = start, loss(start)
    for _ in range(_MOST_STEPS):
        slope = gradient + both @ weights - target
        step = np.linalg.solve(hessian + both, slope)
        if slope @ step < 2 * _SETTLED:
            break
        while not cost(weights - step, (found := loss(weights - step))[0]) <= cost(weights, value):
            step /= 2
        weights, (value, gradient, hessian) = weights - step, found
    curvature, pull = curvature + hessian, pull + hessian @ weights - gradient
    best = np.linalg.solve(precision + curvature, precision @ prior + pull)
    return best.clip(-_LARGEST_WEIGHT, _LARGEST_WEIGHT).round(3) + 0.0, Evidence(curvature.tobytes(), pull.tobytes())
