"""The public places of each region where people have lately been meeting."""

import numpy as np

from whenwhere.common.arrays import Records
from whenwhere.common.compiling import kernel
from whenwhere.places.keys import centre

REGION_DEGREES = 0.5
HALF_LIFE_S = 14 * 86_400
ROWS = 24

HOTSPOT = np.dtype([("place", "<i8"), ("time", "<u4"), ("heat", "<f4")])
"""A public place with its decayed count of memberships as of `time`, when the last one was added."""


def region_of(place: int, area: str) -> str:
    lat, lon = centre(place)
    return f"{lat // REGION_DEGREES:.0f} {lon // REGION_DEGREES:.0f} {area}"


def warmed(hotspots: bytes, place: int, time_s: float, members: int) -> bytes:
    """A region's `HOTSPOT` rows after `members` people have joined a meeting at `place`."""
    rows: Records = _warm(np.frombuffer(hotspots + bytes(HOTSPOT.itemsize), HOTSPOT), place, int(time_s), members)
    return rows.tobytes()


@kernel
def _warm(rows_and_blank: Records, place: int, time_s: int, members: int) -> Records:
    rows, count = rows_and_blank.copy(), len(rows_and_blank) - 1
    heat = rows["heat"] * np.exp2(-np.maximum(time_s - rows["time"].astype(np.int64), 0) / HALF_LIFE_S)
    index = 0
    while index < count and rows[index]["place"] != place:
        index += 1
    if index == ROWS:
        index = int(np.argmin(heat[:count]))
        heat[index] = 0
    rows[index]["place"], rows[index]["time"], rows[index]["heat"] = place, time_s, heat[index] + members
    return rows[: max(count, index + 1)]
