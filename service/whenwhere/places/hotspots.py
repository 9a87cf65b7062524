"""The public places of each region where people have lately been meeting, and those with the most check-ins."""

import numpy as np

from whenwhere.common.arrays import Ints, Records
from whenwhere.common.compiling import kernel
from whenwhere.places.keys import centre

REGION_DEGREES = 0.5
HALF_LIFE_S = 14 * 86_400
HOT_ROWS, FAMOUS_ROWS = 24, 128
_FEWEST_FAMOUS = 12
FAME_A_DOUBLING = 3
_FAME_HALF_LIFE_S = 180 * 86_400

HOTSPOT = np.dtype([("place", "<i8"), ("time", "<u4"), ("heat", "<f4"), ("fame", "u1")])
"""A public place as of `time`, with either its decayed count of memberships or its `fame_of`. The hot ones go first."""


def region_of(place: int, area: str) -> str:
    lat, lon = centre(place)
    return f"{lat // REGION_DEGREES:.0f} {lon // REGION_DEGREES:.0f} {area}"


def fame_of(visits: Ints) -> Ints:
    """Coarse, so that it seldom changes, and zero for a place that is not public."""
    return (FAME_A_DOUBLING * np.log2(np.maximum(visits, 1))).astype(np.int64)


def offered(hotspots: bytes) -> bytes:
    """Fame counts only where there is enough to compare. Of a handful of places, each would simply be given away."""
    hot = hotspots[HOTSPOT.itemsize - 1 :: HOTSPOT.itemsize].count(0)
    return (
        hotspots if len(hotspots) >= (hot + _FEWEST_FAMOUS) * HOTSPOT.itemsize else hotspots[: hot * HOTSPOT.itemsize]
    )


def hottest(hotspots: bytes) -> bytes:
    return hotspots[: HOT_ROWS * HOTSPOT.itemsize]


def warmed(hotspots: bytes, place: int, time_s: float, members: int = 0, fame: int = 0) -> bytes:
    """A region's rows after `members` people have joined a meeting at `place`, or after its fame has risen."""
    rows: Records = _warm(np.frombuffer(hotspots, HOTSPOT), place, int(time_s), members, fame)
    return rows.tobytes()


@kernel
def _warm(rows: Records, place: int, time_s: int, members: int, fame: int) -> Records:
    hot = 0
    while hot < len(rows) and not rows[hot]["fame"]:
        hot += 1
    start, end, room = (hot, len(rows), FAMOUS_ROWS) if fame else (0, hot, HOT_ROWS)
    chosen, least, heat = end, np.inf, 0.0
    for i in range(start, end):
        age_s = max(time_s - float(rows[i]["time"]), 0.0)
        worth = (
            rows[i]["fame"] - FAME_A_DOUBLING * age_s / _FAME_HALF_LIFE_S
            if fame
            else rows[i]["heat"] * np.exp2(-age_s / HALF_LIFE_S)
        )
        if rows[i]["place"] == place:
            chosen, least, heat = i, 0.0, 0.0 if fame else worth
            break
        if end - start == room and worth < least:
            chosen, least = i, worth
    if fame and chosen < end and least >= fame:
        return rows.copy()
    changed = np.empty(len(rows) + (chosen == end), HOTSPOT)
    for i in range(len(rows)):
        changed[i + (i >= end == chosen)] = rows[i]
    row = changed[chosen]
    row["place"], row["time"], row["heat"], row["fame"] = place, time_s, heat + members, fame
    return changed
