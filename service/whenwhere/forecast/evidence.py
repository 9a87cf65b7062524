"""What the rankings of places and of companions both read: friends' records, and how evidence fades."""

from itertools import accumulate
from math import cos, radians, sqrt
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from whenwhere.common.arrays import Records
from whenwhere.common.compiling import INLINED
from whenwhere.forecast.company.ties import NEVER_MET
from whenwhere.forecast.history import RECORD
from whenwhere.forecast.model import Situation
from whenwhere.places.keys import centre
from whenwhere.places.sphere import EARTH_RADIUS_M

HOUR_S = 3600
DAY_S = 24 * HOUR_S
WEEK_S = 7 * DAY_S
TIE = np.dtype([("end", np.int64), ("standing", np.float64), ("last_seq", np.float64)])
"""Where a friend's records end, and the person's `Tie` with them."""

_KM_PER_DEGREE = radians(EARTH_RADIUS_M / 1000)


class Friends(NamedTuple):
    records: Records
    """The chosen friends' records, one friend after another."""
    ties: Records


def friends_of(situation: Situation) -> Friends:
    logs, companions = situation.friends, situation.companions
    ends = accumulate(len(log) // RECORD.itemsize for log in logs.values())
    ties = [
        (end, (tie := companions.get(friend, NEVER_MET)).standing, tie.last_seq)
        for friend, end in zip(logs, ends, strict=True)
    ]
    return Friends(np.frombuffer(b"".join(logs.values()), RECORD), np.array(ties, TIE))


@register_jitable(**INLINED)
def fade(age_s: float, half_life_s: float) -> float:
    """Falls from one to a half in `half_life_s`. It costs less than an exponential and forgets more slowly.

    >>> [round(fade(age_s, 10), 2) for age_s in (0, 10, 100)]
    [1.0, 0.5, 0.04]
    """
    scale_s = half_life_s / (sqrt(2) - 1)
    root = scale_s / (scale_s + age_s)
    return root * root


@register_jitable(**INLINED)
def age_of(record: np.void, at: int) -> int:
    """Seconds. Zero for a record from after `at`, which a late check-in or a faster worker can bring."""
    return max(at - int(np.int64(record["time"])), 0)


@register_jitable(**INLINED)
def map_around(place: int) -> tuple[float, float, float]:
    """A flat map: exact enough nearby, and what is far stays far. Its origin, and km per degree east."""
    lat, lon = centre(place)
    return lat, lon, _KM_PER_DEGREE * cos(radians(lat))


@register_jitable(**INLINED)
def offset_km(around: tuple[float, float, float], place: int) -> tuple[float, float]:
    """North and east of the map's origin."""
    (lat, lon), (origin_lat, origin_lon, km_per_degree_east) = centre(place), around
    east = lon - origin_lon
    east -= 360 * ((east > 180) - (east < -180))
    return (lat - origin_lat) * _KM_PER_DEGREE, east * km_per_degree_east
