"""A grid of cubes in space, each holding the time at which the last weight in it fades.

It only says whether anyone may be near, so its borders change no result, and cubes can share a slot.
"""

from math import floor

from whenwhere.common.arrays import Floats
from whenwhere.common.compiling import helper
from whenwhere.places.sphere import Point

Grid = Floats
_DISTRICT_REACHES = 12


@helper
def mark(grid: Grid, position: Point, reach_m: float, fades: float) -> None:
    (x, y, z), edge_m = position, 2 * reach_m
    slot = _slot(grid, floor(x / edge_m), floor(y / edge_m), floor(z / edge_m))
    grid[slot] = max(grid[slot], fades)


@helper
def anyone_near(grid: Grid, position: Point, reach_m: float, time: float) -> bool:
    """Looks in the eight cubes that can have a part within reach."""
    (x, y, z), edge_m = position, 2 * reach_m
    low_x, low_y, low_z = floor(x / edge_m - 0.5), floor(y / edge_m - 0.5), floor(z / edge_m - 0.5)
    for corner in range(8):
        if grid[_slot(grid, low_x + (corner & 1), low_y + (corner >> 1 & 1), low_z + (corner >> 2))] >= time:
            return True
    return False


@helper
def _slot(grid: Grid, x: int, y: int, z: int) -> int:
    return (x * 73_856_093 + y * 19_349_663 + z) & (len(grid) - 1)


@helper
def district_bits(position: Point, within_m: float, reach_m: float) -> int:
    """Much larger cubes share sixteen bits. Gives those of the cubes that have a part within that distance."""
    (x, y, z), edge_m, bits = position, _DISTRICT_REACHES * reach_m, 0
    for corner in range(8 if within_m else 1):
        cube_x = floor((x + within_m * (2 * (corner & 1) - 1)) / edge_m)
        cube_y = floor((y + within_m * ((corner & 2) - 1)) / edge_m)
        cube_z = floor((z + within_m * ((corner >> 1 & 2) - 1)) / edge_m)
        bits |= 1 << (cube_x + 5 * cube_y + 11 * cube_z & 15)
    return bits
