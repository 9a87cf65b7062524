"""Inside the service a place is one integer that holds its centre, so histories need no table of places.

From the top: 26 bits of latitude, 27 of longitude (both in steps of 30 cm), and a 10-bit tag that tells an
H3 cell (zero) from the stops or venues at the same spot.
"""

from math import cos, radians

from numba.extending import register_jitable

from whenwhere.common.compiling import INLINED
from whenwhere.places.sphere import EARTH_RADIUS_M

_STEPS_PER_DEGREE = ((1 << 26) - 1) / 180
_KM_PER_DEGREE = radians(EARTH_RADIUS_M / 1000)
CITY_KM = 80
"""Further than this is another city."""
TAGS = 1 << 10
NOWHERE = TAGS
"""The place of someone who has never checked in, at the South Pole."""
STOP_TAG = 1
FIRST_VENUE_TAG = 2


def place_key(lat: float, lon: float, tag: int = 0) -> int:
    return round((lat + 90) * _STEPS_PER_DEGREE) << 37 | round((lon + 180) * _STEPS_PER_DEGREE) << 10 | tag


@register_jitable
def centre(key: int) -> tuple[float, float]:
    """Latitude and longitude of a place. Compiled code can call this too.

    >>> [round(degrees, 5) for degrees in centre(place_key(30.269, -97.749))]
    [30.269, -97.749]
    """
    return (key >> 37) / _STEPS_PER_DEGREE - 90, (key >> 10 & (1 << 27) - 1) / _STEPS_PER_DEGREE - 180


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
