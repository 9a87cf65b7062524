"""Inside the service a place is one integer that holds its centre, so histories need no table of places.

From the top: 26 bits of latitude, 27 of longitude (both in steps of 30 cm), and a 10-bit tag that tells an
H3 cell (zero) from the stops or venues at the same spot.
"""

from numba.extending import register_jitable

_STEPS_PER_DEGREE = ((1 << 26) - 1) / 180
TAGS = 1 << 10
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
