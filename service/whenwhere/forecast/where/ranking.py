"""Where a person will next meet: a softmax over the candidate places and "none of these".

There is one for a meeting within a day and one for a later meeting, mixed by the time forecast.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from whenwhere.common.arrays import Floats, Ints, Records
from whenwhere.common.compiling import FAST, INLINED, kernel
from whenwhere.forecast.coefficients import Coefficients, Weight, logistic
from whenwhere.forecast.evidence import Friends
from whenwhere.forecast.model import REASONS, Situation
from whenwhere.forecast.where.discretion import usable
from whenwhere.forecast.where.features import PlaceWeights, features, weekend_chance
from whenwhere.forecast.where.tally import tally
from whenwhere.places.local_time import hour_of_week

_HABIT, _RECENT, _FRIENDS, _NEARBY = map(REASONS.index, ("habit", "recent", "friends", "nearby"))
_COUNTS_FOR = np.array(
    [[reason in field.metadata for field in PlaceWeights.model_fields.values()] for reason in REASONS]
)
_DISTANCE = list(PlaceWeights.model_fields).index("distance")


_SOON_S = 5400
_SUMMARISED = 24


class Trust(Coefficients):
    """Of the log odds that the first place is right. Picking the highest of many scores picks their errors too."""

    constant: Weight = 0
    stated: Weight = 1

    def applied(self, probabilities: Floats) -> Floats:
        """The others make room for the first, or take what it gives up, and none overtakes it."""
        first = min(max(probabilities.item(0), 1e-6), 1 - 1e-6)
        trusted = logistic(self.constant + self.stated * log(first / (1 - first)))
        trusted_all = np.minimum(probabilities * ((1 - trusted) / (1 - first)), trusted)
        trusted_all[0] = trusted
        return trusted_all


class WhereWeights(BaseModel):
    """A meeting within a day tends to be near this one and to follow friends; a later one follows habit."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    within_a_day: PlaceWeights
    later: PlaceWeights
    trust: Trust = Trust()

    def matrix(self) -> Floats:
        return np.array([self.within_a_day.vector(), self.later.vector()])


class Candidates(NamedTuple):
    tallies: Records
    features: Floats


def candidates(situation: Situation, friends: Friends, ahead_s: float | None = None, within_s: float = 0) -> Candidates:
    """For the next meeting, or for one about `ahead_s` from now."""
    at, history, hotspots = int(situation.at), situation.history, situation.hotspots
    hour, aim = hour_of_week(at, situation.zone), (_SOON_S if ahead_s is None else int(ahead_s), int(within_s))
    allowed = usable(history, friends.records, friends.ties["end"].copy(), hotspots)
    tallies = tally(history, *friends, allowed, hotspots, situation.place, at, hour, aim)
    weekend = (
        weekend_chance(hour, False)
        if ahead_s is None
        else weekend_chance(hour_of_week(at + ahead_s, situation.zone), True)
    )
    return Candidates(tallies, features(tallies, weekend))


@kernel(**FAST)
def summarise(tallies: Records, rows: Floats, weights: Floats, within_a_day: float) -> tuple[Ints, Floats]:
    """The `places` and `options` of a `Trial`. A last column is added to each option's score."""
    parts, count = np.zeros((2, len(rows))), len(tallies)
    for part in range(2):
        _add_softmax(parts[part], rows, weights[part], 1.0)
    best = _best((within_a_day * parts[0] + (1 - within_a_day) * parts[1])[:-1], _SUMMARISED)
    places, options = np.empty(len(best), np.int64), np.zeros((len(best) + 3, rows.shape[1] + 1))
    for position, i in enumerate(best):
        places[position], parts[0, i], parts[1, i] = tallies[i]["place"], 0, 0
        _add_row(options[position], rows[i], 1.0)
    _add_row(options[-3], rows[count], 1.0)
    for part in range(2):
        rest, total = options[len(options) - 2 + part], parts[part, :count].sum() + 1e-12
        for i in range(count):
            _add_row(rest, rows[i], parts[part, i] / total)
        none = _score(rows, count, weights[part]) - log(parts[part, count] + 1e-300)
        rest[-1] = none + log(total) - _score(options, len(options) - 2 + part, weights[part])
    return places, options


@register_jitable(**INLINED)
def _add_row(to: Floats, row: Floats, share: float) -> None:
    for column in range(np.uint64(len(row))):
        to[column] += share * row[column]


@kernel(**FAST)
def rank(
    tallies: Records, rows: Floats, weights: Floats, within_a_day: float, usual: Ints, shares: Floats, top: int
) -> tuple[Ints, Floats, NDArray[np.uint8]]:
    """The `top` places with their probabilities and reasons. Routines give the `usual` places their `shares`."""
    chances, rest = np.zeros(len(rows)), max(1 - shares.sum(), 0.0)
    _add_softmax(chances, rows, weights[0], rest * within_a_day)
    _add_softmax(chances, rows, weights[1], rest * (1 - within_a_day))
    for number, place in enumerate(usual):
        for i in range(len(tallies)):
            if tallies[i]["place"] == place:
                chances[i] += shares[number]
                break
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
