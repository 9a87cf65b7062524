"""Which of their friends' records may say where a person will go. Both models use no others.

At a place that the person has been to, all may. Anywhere else a friend's records count only if the place is public
and is none of that friend's haunts, since a home or a clinic can lie in a busy cell.
"""

import numpy as np

from whenwhere.common.arrays import Flags, Ints, Records
from whenwhere.common.compiling import helper, kernel
from whenwhere.forecast.history import MEETING, PUBLIC
from whenwhere.forecast.where.place_table import row_of, table_size

HAUNT_DAYS = 3
HAUNT_SHARE = 1 / 5
"""A haunt is where a friend has checked in on `HAUNT_DAYS` days, or made over this share of their check-ins."""

_PLACE = np.dtype([("place", "<i8"), ("visits", "<i4"), ("day", "<u2"), ("days", "u1"), ("known", "u1")])
_OWN, _PUBLIC = 1, 2


@kernel
def usable(history: Records, records: Records, ends: Ints, hotspots: Records) -> Flags:
    """For each of `records`, which hold one friend after another and are parted by `ends`."""
    size = table_size(len(history) + len(records) + len(hotspots))
    places, rows = np.zeros(size, _PLACE), np.empty(len(records), np.int64)
    for record in history:
        places[row_of(record["place"], places)]["known"] |= _OWN
    for hotspot in hotspots:
        places[row_of(hotspot["place"], places)]["known"] |= _PUBLIC
    for i, record in enumerate(records):
        rows[i] = row_of(record["place"], places)
        if record["flags"] & PUBLIC:
            places[rows[i]]["known"] |= _PUBLIC
    allowed, start = np.empty(len(records), np.bool_), 0
    for end in ends:
        _judge_friend(records[start:end], rows[start:end], places, allowed[start:end])
        start = end
    return allowed


@helper
def _judge_friend(records: Records, rows: Ints, places: Records, allowed: Flags) -> None:
    visits = 0
    for i in range(len(records)):
        if not records[i]["flags"] & MEETING:
            place, day = places[rows[i]], records[i]["time"] // 86_400
            place["days"] += place["days"] < HAUNT_DAYS and (not place["visits"] or place["day"] != day)
            place["day"] = day
            place["visits"] += 1
            visits += 1
    for i in range(len(records)):
        place = places[rows[i]]
        is_haunt = place["days"] >= HAUNT_DAYS or place["visits"] > HAUNT_SHARE * visits
        allowed[i] = place["known"] & _OWN != 0 or (place["known"] == _PUBLIC and not is_haunt)
    for row in rows:
        places[row]["visits"] = places[row]["days"] = 0
