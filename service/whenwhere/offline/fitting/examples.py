"""Collects what the rankings saw at each meeting, beside what happened at the person's next."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from whenwhere.common.arrays import Floats, Ints
from whenwhere.forecast.company.ranking import company_features
from whenwhere.forecast.evidence import friends_of
from whenwhere.forecast.model import Situation
from whenwhere.forecast.where.ranking import candidates
from whenwhere.offline.fitting.choices import Choice

EXAMPLES_KEPT = 12_000
"""Plenty for fifty weights, and a bound on memory: an example takes about 30 KB."""


@dataclass(slots=True)
class Example:
    importance: float
    candidates: Ints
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


class Examples:
    """Past `kept` examples, an evenly spaced sample of them."""

    def __init__(self, kept: int = EXAMPLES_KEPT) -> None:
        self._kept = kept
        self._examples: list[Example] = []
        self._waiting: dict[str, Example] = {}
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
            self._examples.append(_example(situation))
            self._waiting[situation.user_id] = self._examples[-1]
        self._seen += 1
        if len(self._examples) > self._kept:
            self._examples, self._stride = self._examples[::2], self._stride * 2

    def completed(self) -> list[Example]:
        """Those whose person has met again."""
        return [example for example in self._examples if example.next_place is not None]


def _example(situation: Situation) -> Example:
    friends = friends_of(situation)
    tallies, features = candidates(situation, friends)
    company = zip(situation.friends, company_features(situation, friends), strict=True)
    return Example(
        # A crowd tends to move on together, and one festival would outweigh months of ordinary life.
        importance=1 / max(situation.size - 1, 1),
        candidates=tallies["place"].copy(),
        place_features=features,
        companions={friend: row for friend, row in company if friend in situation.companions},
    )
