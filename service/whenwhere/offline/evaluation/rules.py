"""One-line rules, which a model has to beat to be worth running."""

from bisect import insort
from collections import defaultdict
from statistics import fmean

import numpy as np

from whenwhere.common.arrays import Ints, Records
from whenwhere.forecast.history import MEETING
from whenwhere.forecast.model import Situation
from whenwhere.forecast.paper.model import FIRST_GAP_H

GAP_RULES = ("last gap", "own mean gap", "own median gap", "population median")
PLACE_RULES = ("most frequent check-in place", "most frequent meeting place")


class GapRules:
    """Until a person has a gap of their own, every rule gives the population's median so far."""

    def __init__(self) -> None:
        self._own: defaultdict[str, list[float]] = defaultdict(list)
        self._all: list[float] = []

    def forecast(self, situation: Situation) -> dict[str, float]:
        own, gap_h = self._own[situation.user_id], situation.gap_h
        if gap_h is None:
            return dict.fromkeys(GAP_RULES, _median(self._all) if self._all else FIRST_GAP_H)
        insort(own, gap_h)
        insort(self._all, gap_h)
        return dict(zip(GAP_RULES, (gap_h, fmean(own), _median(own), _median(self._all)), strict=True))


def _median(ordered: list[float]) -> float:
    return (ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2


def frequent_places(history: Records, meeting_places: dict[int, int]) -> dict[str, Ints]:
    """A person's places, best first. Ties in meetings go to check-ins, and ties in those to the latest.

    The rules are bound by no privacy, and know each meeting's own place, by its time, where a history has the person's.
    """
    newest_first = history[::-1].copy()
    is_meeting = newest_first["flags"] & MEETING != 0
    met = newest_first[is_meeting]
    newest_first["place"][is_meeting] = list(
        map(meeting_places.get, met["time"].tolist(), met["place"].tolist(), strict=True)
    )
    places, age, index = np.unique(newest_first["place"], return_index=True, return_inverse=True)
    meetings, check_ins = np.bincount(index, is_meeting), np.bincount(index, ~is_meeting)
    orders = np.lexsort((age, -check_ins)), np.lexsort((age, -check_ins, -meetings))
    return {rule: places[order] for rule, order in zip(PLACE_RULES, orders, strict=True)}
