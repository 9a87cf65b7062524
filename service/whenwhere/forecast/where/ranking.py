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
from whenwhere.common.ragged import part
from whenwhere.forecast.cases import Cases
from whenwhere.forecast.coefficients import Coefficients, Weight, logistic
from whenwhere.forecast.evidence import Friends
from whenwhere.forecast.history import MEETING
from whenwhere.forecast.model import REASONS
from whenwhere.forecast.where.best import best_of
from whenwhere.forecast.where.discretion import usable
from whenwhere.forecast.where.features import PlaceWeights, features
from whenwhere.forecast.where.tally import Aim, tally
from whenwhere.places.local_time import WEEK_H, local_h

_HABIT, _RECENT, _FRIENDS, _NEARBY = map(REASONS.index, ("habit", "recent", "friends", "nearby"))
_COUNTS_FOR = np.array(
    [[reason in field.metadata for field in PlaceWeights.model_fields.values()] for reason in REASONS]
)
_DISTANCE = list(PlaceWeights.model_fields).index("distance")

SOON_S = 5400
SUMMARISED = 24
OPTIONS = SUMMARISED + 3, len(PlaceWeights.model_fields) + 1
"""The most rows, and the columns, of a `Trial`'s options."""


class Trust(Coefficients):
    """Of the log odds that the first place is right. Picking the highest of many scores picks their errors too."""

    constant: Weight = 0
    stated: Weight = 1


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


@kernel
def candidates(cases: Cases, number: int, friends: Friends, aim: Aim, weekend: float) -> Candidates:
    """`weekend` is the chance that the meeting is on one."""
    case, history, hotspots = cases.rows[number], part(cases.histories, number), part(cases.hotspots, number)
    hour = int(local_h(case["at"], case["offset_s"])) % WEEK_H
    allowed = usable(history, friends.records, friends.ties["end"], hotspots)
    tallies = tally(
        history, friends.records, friends.ties, allowed, hotspots, case["place"], int(case["at"]), hour, aim
    )
    return Candidates(tallies, features(tallies, weekend))


@kernel(**FAST)
def softmaxes(found: Candidates, weights: Floats) -> Floats:
    """A row of probabilities for each of the two sets of weights."""
    rows = found.features
    parts = np.empty((2, len(rows)))
    for number, scores in enumerate(parts):
        highest, total = -np.inf, 0.0
        for i in range(len(rows)):
            scores[i] = _score(rows, i, weights[number])
            highest = max(highest, scores[i])
        for i in range(len(rows)):
            scores[i] = exp(scores[i] - highest)
            total += scores[i]
        for i in range(len(rows)):
            scores[i] /= total
    return parts


@kernel(**FAST)
def rank(
    cases: Cases,
    number: int,
    found: Candidates,
    parts: Floats,
    weights: Floats,
    trust: Floats,
    within_a_day: float,
    shares: Floats,
    places: Ints,
    probabilities: Floats,
    reasons: NDArray[np.uint8],
) -> float:
    """Fills in the last three, best first, and returns the first's probability before `trust` had its say.

    Each routine's share goes evenly to the places of its meetings.
    """
    (tallies, rows), labels = found, part(cases.labels, number)
    chances = _mixed(parts, within_a_day, max(1 - shares.sum(), 0.0))
    _add_routines(chances, tallies, part(cases.histories, number), labels, shares)
    best, likelier = best_of(chances, len(places)), weights[0 if within_a_day > 0.5 else 1]
    first = min(max(chances[best[0]], 1e-6), 1 - 1e-6)
    trusted = logistic(trust[0] + trust[1] * log(first / (1 - first)))
    for position, i in enumerate(best):
        places[position], reasons[position] = tallies[i]["place"], _reason(tallies[i], rows, i, likelier)
        # The others make room for the first, or take what it gives up, and none overtakes it.
        probabilities[position] = min(chances[i] * (1 - trusted) / (1 - first), trusted) if position else trusted
    return float(chances[best[0]])


@register_jitable(**FAST)
def summarise(
    found: Candidates, parts: Floats, weights: Floats, within_a_day: float, places: Ints, options: NDArray[np.float32]
) -> None:
    """Fills in the `places` and `options` of a `Trial`, using up `parts`. A last column is added to each's score."""
    (tallies, rows), count = found, len(found.tallies)
    best = best_of(_mixed(parts, within_a_day, 1.0), len(places))
    for position, i in enumerate(best):
        places[position], parts[0, i], parts[1, i] = tallies[i]["place"], 0, 0
        _add_row(options[position], rows[i], 1.0)
    _add_row(options[len(best)], rows[count], 1.0)
    for number, chances in enumerate(parts):
        rest, total = np.zeros((1, rows.shape[1])), chances[:count].sum() + 1e-12
        for i in range(count):
            _add_row(rest[0], rows[i], chances[i] / total)
        none = _score(rows, count, weights[number]) - log(chances[count] + 1e-300)
        _add_row(options[len(best) + 1 + number], rest[0], 1.0)
        options[len(best) + 1 + number, -1] = none + log(total) - _score(rest, np.int64(0), weights[number])


@register_jitable(**FAST)
def _mixed(parts: Floats, within_a_day: float, scale: float) -> Floats:
    """Without "none of these"."""
    chances = np.empty(parts.shape[1] - 1)
    for i in range(len(chances)):
        chances[i] = scale * (within_a_day * parts[0, i] + (1 - within_a_day) * parts[1, i])
    return chances


@register_jitable(**FAST)
def _add_routines(
    chances: Floats, tallies: Records, history: Records, labels: NDArray[np.int8], shares: Floats
) -> None:
    meetings, index = np.zeros(len(shares)), len(history)
    for label in labels:
        meetings[label] += label >= 0
    for label in labels:
        index -= 1
        while not history[index]["flags"] & MEETING:
            index -= 1
        for i in range(len(tallies) * (label >= 0)):
            if tallies[i]["place"] == history[index]["place"]:
                chances[i] += shares[label] / meetings[label]
                break


@register_jitable(**INLINED)
def _add_row(to: NDArray[np.floating], row: Floats, share: float) -> None:
    for column in range(np.uint64(len(row))):
        to[column] += share * row[column]


@register_jitable(**INLINED)
def _score(rows: Floats, i: int, weights: Floats) -> float:
    score = 0.0
    for column in range(np.uint64(len(weights))):  # unsigned indices let the loop be vectorised
        score += rows[i, column] * weights[column]
    return score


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
