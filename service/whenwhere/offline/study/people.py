"""Everyone's predictability, from a whole list of check-ins."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

import numpy as np

from whenwhere.forecast.predictability.curve import PUBLISHED
from whenwhere.forecast.predictability.measure import MARKOV_VISITS, measure
from whenwhere.messages.inputs import CheckIn
from whenwhere.offline.visits import visits_of
from whenwhere.places.scheme import Places


class Subject(NamedTuple):
    active_days: int
    """UTC days with a check-in."""
    visits: int
    random_entropy: float
    uncorrelated_entropy: float
    real_entropy: float
    fano_bound: float
    accuracy: float
    most_visited_accuracy: float
    """Of the rule that always names the place with most visits so far."""


def measure_people(check_ins: Iterable[CheckIn], places: Places, latest: int | None = None) -> list[Subject]:
    """From check-ins in time order: each person's `latest`, or all. Leaves out those with no accuracy."""
    visits: defaultdict[str, list[int]] = defaultdict(list)
    days: defaultdict[str, set[float]] = defaultdict(set)
    for user, time, place in visits_of(check_ins, places):
        visits[user].append(place)
        days[user].add(time // 86_400)
    return [
        _person(len(days[user]), history[-latest:] if latest else history)
        for user, history in visits.items()
        if len(history) >= MARKOV_VISITS
    ]


def _person(active_days: int, history: list[int]) -> Subject:
    result = measure(np.array(history, np.int64), PUBLISHED)
    assert result["markov_accuracy"] is not None
    return Subject(
        active_days,
        result["visits"],
        result["random_entropy"],
        result["uncorrelated_entropy"],
        result["real_entropy"],
        result["fano_bound"],
        result["markov_accuracy"],
        _most_visited_accuracy(history),
    )


def _most_visited_accuracy(history: list[int]) -> float:
    """Scored from the third visit on, and with ties to the latest, as the Markov chain is.

    >>> _most_visited_accuracy([1, 1, 1, 2, 2, 2, 2])
    0.4
    """
    visits, best, hits = Counter[int](), history[0], []
    for place in history:
        hits.append(place == best)
        visits[place] += 1
        if visits[place] >= visits[best]:
            best = place
    return fmean(hits[MARKOV_VISITS - 1 :])
