"""Local time at a place."""

from datetime import datetime, tzinfo
from functools import lru_cache
from zoneinfo import ZoneInfo

from tzfpy import get_tz

from whenwhere.places.keys import centre


@lru_cache(maxsize=1 << 14)
def zone_of(place: int) -> tzinfo:
    lat, lon = centre(place)
    # The zone polygons leave slivers uncovered, such as the poles themselves.
    return ZoneInfo(get_tz(lon, lat) or "UTC")


def hour_of_week(time_s: float, zone: tzinfo) -> int:
    """From 0, which starts at midnight on Monday morning, to 167."""
    local = datetime.fromtimestamp(time_s, zone)
    return local.weekday() * 24 + local.hour
