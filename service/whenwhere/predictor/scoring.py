"""Scores a person's last prediction when their next meeting arrives."""

from collections import Counter
from math import log

from whenwhere.forecast.model import MIN_GAP_H
from whenwhere.predictor.people import Memory

RANKS = (1, 5, 20)
MILLI = 1000


def score(memory: Memory, gap_h: float, place: int, counts: Counter[str]) -> None:
    (median_s, p10_s, p90_s), gap_s = memory.gaps_s, gap_h * 3600
    counts["scored"] += 1
    counts["log_error_milli"] += round(MILLI * abs(log(max(median_s, MIN_GAP_H * 3600) / gap_s)))
    if p10_s is not None and p90_s is not None:
        counts["in_interval"] += p10_s <= gap_s <= p90_s
    places = memoryview(memory.where).cast("q").tolist()
    if place in places:
        position = places.index(place)
        for rank in RANKS:
            counts[f"hits_at_{rank}"] += position < rank


def accuracy(counts: Counter[str]) -> dict[str, float]:
    """Averages over all predictions scored so far; empty before the first."""
    if not (scored := counts["scored"]):
        return {}
    shares = {f"accuracy_at_{rank}": counts[f"hits_at_{rank}"] / scored for rank in RANKS}
    return shares | {
        "mean_abs_log_error": counts["log_error_milli"] / MILLI / scored,
        "interval_coverage": counts["in_interval"] / scored,
    }
