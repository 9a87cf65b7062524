"""Local time at a place."""

from datetime import datetime, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from numba.extending import register_jitable
from tzfpy import get_tz

from whenwhere.places.keys import centre

WEEK_H = 168


@lru_cache(maxsize=1 << 14)
def zone_of(place: int) -> tzinfo:
    lat, lon = centre(place)
    # The zone polygons leave slivers uncovered, such as the poles themselves.
    return ZoneInfo(get_tz(lon, lat) or "UTC")


def hour_of_week(time_s: float, zone: tzinfo) -> int:
    """From 0, which starts at midnight on Monday morning, to 167."""
    local = datetime.fromtimestamp(time_s, zone)
    return local.weekday() * 24 + local.hour


def utc_offset_s(time_s: float, zone: tzinfo) -> float:
    offset = zone.utcoffset(datetime.fromtimestamp(time_s, zone))
    return offset.total_seconds() if offset else 0.0


@register_jitable
def local_h(time_s: float, offset_s: float) -> float:
    """Local hours since a Monday midnight; the epoch was a Thursday."""
    return (time_s + offset_s) / 3600 + 72


def local_hours(time_s: float, zone: tzinfo) -> float:
    return float(local_h(time_s, utc_offset_s(time_s, zone)))


def time_at(hours: float, zone: tzinfo) -> float:
    """The inverse, across any clock change.

    >>> paris = ZoneInfo("Europe/Paris")
    >>> (time_at(local_hours(1711792800, paris) + 24, paris) - 1711792800) / 3600
    23.0
    """
    wall_s = (hours - 72) * 3600
    return wall_s - utc_offset_s(wall_s - utc_offset_s(wall_s, zone), zone)
