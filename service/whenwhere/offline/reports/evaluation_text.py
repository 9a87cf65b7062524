"""Numbers as the evaluation report writes them."""

from math import isnan

from whenwhere.offline.evaluation.measures import Estimate


def figure(value: float, spec: str = ".3f") -> str:
    return "–" if isnan(value) else format(value, spec).replace("-", "−")


def with_interval(estimate: Estimate, spec: str = ".3f") -> str:
    """
    >>> with_interval(Estimate(0.5, -0.25, 1.0), ".2f").split(), with_interval(Estimate(0.5))
    (['0.50', '[−0.25,', '1.00]'], '0.500')
    """
    value, low, high = (figure(one, spec) for one in (estimate.value, estimate.low, estimate.high))
    return value if isnan(estimate.low) else f"{value} [{low},\N{NO-BREAK SPACE}{high}]"
