"""Finds who may be near a point. Its borders change no result."""

from collections.abc import Sequence
from itertools import product
from math import floor

import numpy as np
from numba import njit
from numba.extending import register_jitable
from numpy.typing import NDArray

from whenwhere.places.sphere import Point, point

_EDGE_IN_REACHES = 16
_ROW = 1_000_003
"""More cubes than span the Earth at the shortest reach."""

Steps = tuple[int, ...]
"""What to add to a cube's number to get each cube within reach of some point in it."""

# By whether the point is near the low face, neither or the high face, along each axis.
_STEPS: list[Steps] = [
    tuple((x * _ROW + y) * _ROW + z for x, y, z in product(*({0, side} for side in sides)))
    for sides in product((-1, 0, 1), repeat=3)
]


class Grid:
    """Cubes in space. `cells` counts each person's stays that are anchored in a cube; none is empty."""

    def __init__(self, reach_m: float) -> None:
        self.cells: dict[int, dict[str, int]] = {}
        self._edge_m = float(reach_m * _EDGE_IN_REACHES)

    def survey(
        self, lats: Sequence[float], lons: Sequence[float]
    ) -> tuple[list[Point], list[int], list[Steps]]:
        """Each position's point, its cube, and the steps to the cubes that must be searched around it."""
        points, (cells, sides) = _survey(np.array(lats, float), np.array(lons, float), self._edge_m)
        return (
            list(zip(*points.tolist(), strict=True)),
            cells.tolist(),
            [_STEPS[side] for side in sides.tolist()],
        )

    def cell_of(self, anchor: Point) -> int:
        return int(_locate(anchor, self._edge_m)[0])

    def add(self, cell: int, user: str) -> None:
        if people := self.cells.get(cell):
            people[user] = people.get(user, 0) + 1
        else:
            self.cells[cell] = {user: 1}

    def remove(self, cell: int, user: str) -> None:
        people = self.cells[cell]
        if (count := people.pop(user)) > 1:
            people[user] = count - 1
        elif not people:
            del self.cells[cell]


@register_jitable
def _locate(position: Point, edge_m: float) -> tuple[int, int]:
    cell = sides = 0
    for metres in position:
        index = floor(metres / edge_m)
        reaches = (metres / edge_m - index) * _EDGE_IN_REACHES
        cell = cell * _ROW + index
        sides = sides * 3 + (0 if reaches <= 1 else 2 if reaches >= _EDGE_IN_REACHES - 1 else 1)
    return cell, sides


@njit(cache=True)
def _survey(
    lats: NDArray[np.float64], lons: NDArray[np.float64], edge_m: float
) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    points, cells = np.empty((3, len(lats))), np.empty((2, len(lats)), np.int64)
    for i in range(len(lats)):
        position = point(lats[i], lons[i])
        points[0, i], points[1, i], points[2, i] = position
        cells[0, i], cells[1, i] = _locate(position, edge_m)
    return points, cells
