"""Collects what the rankings saw at each meeting, beside what happened at the person's next."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from whenwhere.fitting.choices import Choice
from whenwhere.forecast.adaptive.coefficients import Floats
from whenwhere.forecast.adaptive.company import company_features
from whenwhere.forecast.adaptive.evidence import friends_of
from whenwhere.forecast.adaptive.where import candidates
from whenwhere.forecast.model import Situation

LESSONS_KEPT = 12_000
"""Plenty for fifty weights, and a bound on memory: a lesson takes about 30 KB."""


@dataclass(slots=True)
class Lesson:
    importance: float
    candidates: NDArray[np.int64]
    place_features: Floats
    companions: dict[str, Floats]
    next_place: int | None = None
    next_members: set[str] | None = None
    within_a_day: bool = False

    def place_choice(self) -> Choice:
        found = np.flatnonzero(self.candidates == self.next_place)
        return Choice(self.place_features, int(found[0]) if len(found) else len(self.candidates), self.importance)

    def company_choices(self) -> list[Choice]:
        """For each companion, a choice between their absence, which scores zero, and their presence."""
        members = self.next_members or set()
        return [
            Choice(np.array([np.zeros_like(row), row]), int(friend in members), self.importance)
            for friend, row in self.companions.items()
        ]


class Lessons:
    """Past `kept` lessons, an evenly spaced sample of them."""

    def __init__(self, kept: int = LESSONS_KEPT) -> None:
        self._kept = kept
        self._lessons: list[Lesson] = []
        self._waiting: dict[str, Lesson] = {}
        self._members: defaultdict[tuple[int, float], set[str]] = defaultdict(set)
        self._seen, self._stride = 0, 1

    def observe(self, situation: Situation) -> None:
        members = self._members[situation.meeting_place, situation.start]
        members.add(situation.user_id)
        if earlier := self._waiting.pop(situation.user_id, None):
            # The set itself, which goes on to take in those who join later.
            earlier.next_place, earlier.next_members = situation.meeting_place, members
            earlier.within_a_day = (situation.gap_h or 0) <= 24
        if self._seen % self._stride == 0:
            self._lessons.append(_lesson(situation))
            self._waiting[situation.user_id] = self._lessons[-1]
        self._seen += 1
        if len(self._lessons) > self._kept:
            self._lessons, self._stride = self._lessons[::2], self._stride * 2

    def completed(self) -> list[Lesson]:
        """Those whose person has met again."""
        return [lesson for lesson in self._lessons if lesson.next_place is not None]


def _lesson(situation: Situation) -> Lesson:
    friends = friends_of(situation)
    tallies, features = candidates(situation, friends)
    company = zip(situation.friends, company_features(situation, friends), strict=True)
    return Lesson(
        # A crowd tends to move on together, and one festival would outweigh months of ordinary life.
        importance=1 / max(situation.size - 1, 1),
        candidates=tallies["place"].copy(),
        place_features=features,
        companions={friend: row for friend, row in company if friend in situation.companions},
    )
