"""Positions as points in space, where distance needs no special case at the poles or the date line."""

from math import atan2, cos, degrees, hypot, radians, sin

from numba.extending import register_jitable

EARTH_RADIUS_M = 6_371_008.8

type Point = tuple[float, float, float]


@register_jitable
def point(lat: float, lon: float) -> Point:
    phi, lam = radians(lat), radians(lon)
    ring_m = EARTH_RADIUS_M * cos(phi)
    return ring_m * cos(lam), ring_m * sin(lam), EARTH_RADIUS_M * sin(phi)


@register_jitable
def position(at: Point) -> tuple[float, float]:
    """Latitude and longitude."""
    x, y, z = at
    return degrees(atan2(z, hypot(x, y))), degrees(atan2(y, x))


def chord_m(great_circle_m: float) -> float:
    """The straight distance between two points that are this far apart over the surface."""
    return 2 * EARTH_RADIUS_M * sin(great_circle_m / (2 * EARTH_RADIUS_M))
