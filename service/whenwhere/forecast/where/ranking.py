"""Where a person will next meet: a softmax over the candidate places and "none of these".

There is one for a meeting within a day and one for a later meeting, mixed by the time forecast.
"""

from math import exp
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from whenwhere.common.arrays import Floats, Ints, Records
from whenwhere.common.compiling import FAST, INLINED, kernel
from whenwhere.forecast.evidence import Friends
from whenwhere.forecast.model import REASONS, Situation
from whenwhere.forecast.where.discretion import usable
from whenwhere.forecast.where.features import PlaceWeights, features
from whenwhere.forecast.where.tally import tally
from whenwhere.places.local_time import hour_of_week

_HABIT, _RECENT, _FRIENDS, _NEARBY = map(REASONS.index, ("habit", "recent", "friends", "nearby"))
_COUNTS_FOR = np.array(
    [[reason in field.metadata for field in PlaceWeights.model_fields.values()] for reason in REASONS]
)
_DISTANCE = list(PlaceWeights.model_fields).index("distance")


class WhereWeights(BaseModel):
    """A meeting within a day tends to be near this one and to follow friends; a later one follows habit."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    within_a_day: PlaceWeights
    later: PlaceWeights

    def matrix(self) -> Floats:
        return np.array([self.within_a_day.vector(), self.later.vector()])


class Candidates(NamedTuple):
    tallies: Records
    features: Floats


def candidates(situation: Situation, friends: Friends) -> Candidates:
    hour = hour_of_week(situation.at, situation.zone)
    allowed = usable(situation.history, friends.records, friends.ties["end"].copy(), situation.hotspots)
    tallies = tally(situation.history, *friends, allowed, situation.hotspots, situation.place, int(situation.at), hour)
    return Candidates(tallies, features(tallies, hour))


@kernel(**FAST)
def rank(
    tallies: Records, rows: Floats, weights: Floats, within_a_day: float, top: int
) -> tuple[Ints, Floats, NDArray[np.uint8]]:
    """The `top` places with their probabilities and reasons, given the chance of meeting within a day."""
    chances = np.zeros(len(rows))
    _add_softmax(chances, rows, weights[0], within_a_day)
    _add_softmax(chances, rows, weights[1], 1 - within_a_day)
    best, likelier = _best(chances[:-1], top), weights[0 if within_a_day > 0.5 else 1]
    places, probabilities = np.empty(len(best), np.int64), np.empty(len(best))
    reasons = np.empty(len(best), np.uint8)
    for position, i in enumerate(best):
        places[position], probabilities[position] = tallies[i]["place"], chances[i]
        reasons[position] = _reason(tallies[i], rows, i, likelier)
    return places, probabilities, reasons


@register_jitable(**FAST)
def _add_softmax(chances: Floats, rows: Floats, weights: Floats, share: float) -> None:
    scores, highest, total = np.empty(len(rows)), -np.inf, 0.0
    for i in range(len(rows)):
        scores[i] = _score(rows, i, weights)
        highest = max(highest, scores[i])
    for i in range(len(rows)):
        scores[i] = exp(scores[i] - highest)
        total += scores[i]
    for i in range(len(rows)):
        chances[i] += scores[i] * share / total


@register_jitable(**INLINED)
def _score(rows: Floats, i: int, weights: Floats) -> float:
    score = 0.0
    for column in range(np.uint64(len(weights))):  # unsigned indices let the loop be vectorised
        score += rows[i, column] * weights[column]
    return score


@register_jitable
def _best(scores: Floats, top: int) -> Ints:
    """By insertion, which beats a sort here both in running and in compiling. Ties keep their order."""
    best = np.empty(min(top, len(scores)) + 1, np.int64)
    for i in range(len(scores)):
        position = min(i, len(best) - 1)
        while position and scores[best[position - 1]] < scores[i]:
            best[position] = best[position - 1]
            position -= 1
        best[position] = i
    return best[:-1]


@register_jitable(**INLINED)
def _reason(evidence: np.void, rows: Floats, i: int, weights: Floats) -> int:
    """The person's own visits where they are repeated or fresh; otherwise what adds most to the score."""
    if evidence["weeks"] > 1:
        return _HABIT
    if evidence["weeks"] > 0.9:  # one week, and so little faded that it is one of the last two
        return _RECENT
    own = _part(rows[i], weights, _HABIT) if evidence["weeks"] else -np.inf
    friends = _part(rows[i], weights, _FRIENDS) if evidence["friend_weeks"] else -np.inf
    # Only what is within a few kilometres, or a hotspot of the region, can be called nearby.
    close = rows[i, _DISTANCE] < 0 or evidence["heat"]
    nearby = _part(rows[i], weights, _NEARBY) if close else -np.inf
    if own > max(friends, nearby):
        return _HABIT
    return _FRIENDS if friends > nearby else _NEARBY


@register_jitable(**INLINED)
def _part(row: Floats, weights: Floats, reason: int) -> float:
    score = 0.0
    for column in range(len(weights)):
        score += row[column] * weights[column] * _COUNTS_FOR[reason, column]
    return score
