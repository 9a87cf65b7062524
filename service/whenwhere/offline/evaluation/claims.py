"""Which of the paper's claims the data bears out."""

from math import inf, isnan
from typing import Any, Literal

import msgspec

from whenwhere.offline.evaluation.measures import Estimate
from whenwhere.offline.evaluation.paper_time import SETTLED

type Finding = Literal["holds", "does not hold", "not shown", "too little data"]


class Claim(msgspec.Struct):
    claim: str
    measure: str
    estimate: Estimate
    needed: str
    verdict: Finding


def verdict(estimate: Estimate, low: float, high: float) -> Finding:
    """A claim that a quantity lies between `low` and `high` is settled only if its whole interval agrees.

    >>> [verdict(Estimate(middle, middle - 1, middle + 1), 0, inf) for middle in (2, 0, -2)]
    ['holds', 'not shown', 'does not hold']
    """
    if isnan(estimate.low):
        return "too little data"
    if low < estimate.low and estimate.high < high:
        return "holds"
    return "does not hold" if estimate.high < low or high < estimate.low else "not shown"


def claims(time: dict[str, Any] | None, places: dict[str, Any] | None) -> list[Claim]:
    return [
        _claim(
            "The Kalman filter (AlgKF) has a lower error than the frozen fit (AlgMLE).",
            "AlgKF's MSE ÷ AlgMLE's, over all training shares",
            time and time["ratio"],
            high=1,
        ),
        _claim(
            "It gains most when there is little training.",
            "that ratio at 20% training ÷ at 90%",
            time and time["least_over_most_training"],
            high=1,
        ),
        _claim(
            f"Its error drops sharply after about {SETTLED} iterations.",
            f"MSE of the next {SETTLED} iterations ÷ of the first {SETTLED}",
            time and time["iterations"]["later_over_earlier"],
            high=0.5,
        ),
        _claim(
            "ξ = 0.8 ranks places best.",
            "Accuracy@N averaged over N, less that of the best other ξ",
            places and places["lead_over_rival"],
            low=0,
        ),
        _claim(
            "Friends alone (ξ = 0) reach only about 10% at N = 50.",
            "Accuracy@50 at ξ = 0",
            places and places["social_only_at_50"],
            low=0.05,
            high=0.15,
        ),
    ]


def _claim(claim: str, measure: str, found: Any, low: float = -inf, high: float = inf) -> Claim:
    estimate = found or Estimate()
    needed = f"under {high}" if low == -inf else f"over {low}" if high == inf else f"{low} to {high}"
    return Claim(claim, measure, estimate, needed, verdict(estimate, low, high))
