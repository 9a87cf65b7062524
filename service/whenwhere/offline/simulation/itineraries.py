"""Where people really are through their days, and so who really meets."""

from collections import defaultdict
from datetime import datetime
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from whenwhere.messages.inputs import Friendship
from whenwhere.offline.simulation.cities import ZONE
from whenwhere.places.sphere import point

_WALK_M, _WALKING_M_S, _RIDING_M_S = 1200, 1.3, 8.0
_SHORTEST_S = 600
"""Less time together is no meeting, and less at home between two outings is not worth the trip."""
_TOGETHER_M = 100


class Halt(NamedTuple):
    arrival: float
    departure: float
    lat: float
    lon: float


class TrueMeeting(NamedTuple):
    start: float
    end: float
    members: frozenset[str]


def itinerary(home: Halt, plans: list[Halt]) -> list[Halt]:
    """`home` spans the whole period. A plan cuts short the one before it, and people go home when there is time."""
    halts = [home._replace(departure=home.arrival)]
    for plan in [*sorted(plans), home._replace(arrival=home.departure)]:
        last = halts[-1]
        is_home = last[2:] == home[2:]
        back, out = last.departure + _travel_s(last, home), plan.arrival - _travel_s(home, plan)
        if not is_home and out - back > _SHORTEST_S:
            halts.append(Halt(back, out, home.lat, home.lon))
        elif (leaves := plan.arrival - _travel_s(last, plan)) - last.arrival > _SHORTEST_S:
            halts[-1] = last._replace(departure=leaves)
        else:
            continue
        if plan[2:] == halts[-1][2:]:
            halts[-1] = halts[-1]._replace(departure=plan.departure)
        else:
            halts.append(plan)
    return halts


def _travel_s(one: Halt, other: Halt) -> float:
    metres = float(np.linalg.norm(np.subtract(point(one.lat, one.lon), point(other.lat, other.lon))))
    return metres / (_WALKING_M_S if metres < _WALK_M else _RIDING_M_S)


def hour_of_week(hour: int) -> int:
    """Of an hour since the epoch, in the simulated cities."""
    local = datetime.fromtimestamp(hour * 3600, ZONE)
    return local.weekday() * 24 + local.hour


def true_meetings(itineraries: list[list[Halt]], friendships: list[Friendship]) -> list[TrueMeeting]:
    """A meeting goes on, and takes in more people, while any two friends in it are together."""
    friends = {frozenset((one.user_id, one.friend_id)) for one in friendships}
    halts = [(str(person), halt) for person, own in enumerate(itineraries) for halt in own]
    encounters, by_halt = list[TrueMeeting](), defaultdict[int, list[int]](list)
    for i, j in sorted(KDTree([point(halt.lat, halt.lon) for _, halt in halts]).query_pairs(_TOGETHER_M)):
        (user, one), (friend, other) = halts[i], halts[j]
        start, end = max(one.arrival, other.arrival), min(one.departure, other.departure)
        if end - start >= _SHORTEST_S and (pair := frozenset((user, friend))) in friends:
            by_halt[i].append(len(encounters))
            by_halt[j].append(len(encounters))
            encounters.append(TrueMeeting(start, end, pair))
    groups = DisjointSet(range(len(encounters)))
    for own in by_halt.values():
        for a, b in combinations(own, 2):
            if encounters[a].start < encounters[b].end and encounters[b].start < encounters[a].end:
                groups.merge(a, b)
    return sorted(_joined([encounters[number] for number in group]) for group in groups.subsets())


def _joined(parts: list[TrueMeeting]) -> TrueMeeting:
    starts, ends, members = zip(*parts, strict=True)
    return TrueMeeting(min(starts), max(ends), frozenset().union(*members))
