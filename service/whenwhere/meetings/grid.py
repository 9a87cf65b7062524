"""Finds who may be near a point. Its borders change no result."""

from itertools import product

from whenwhere.places.sphere import Point

_CELL_IN_REACHES = 16


class Grid:
    """Cubes in space, each counting the stays of the people anchored in it. Empty cubes are dropped."""

    def __init__(self, reach_m: float) -> None:
        self._edge_m = reach_m * _CELL_IN_REACHES
        self._cells: dict[tuple[float, ...], dict[str, int]] = {}

    def __len__(self) -> int:
        return len(self._cells)

    def add(self, anchor: Point, user: str) -> None:
        (x, y, z), edge = anchor, self._edge_m
        people = self._cells.setdefault((x // edge, y // edge, z // edge), {})
        people[user] = people.get(user, 0) + 1

    def remove(self, anchor: Point, user: str) -> None:
        (x, y, z), edge = anchor, self._edge_m
        cell = x // edge, y // edge, z // edge
        people = self._cells[cell]
        if (count := people.pop(user)) > 1:
            people[user] = count - 1
        elif not people:
            del self._cells[cell]

    def around(self, point: Point) -> list[dict[str, int]]:
        """The people of every cube that has a part within reach of the point."""
        (x, y, z), edge = point, self._edge_m
        reach = edge / _CELL_IN_REACHES
        low = (x - reach) // edge, (y - reach) // edge, (z - reach) // edge
        high = (x + reach) // edge, (y + reach) // edge, (z + reach) // edge
        if low == high:
            return [people] if (people := self._cells.get(low)) else []
        corners = set(product(*zip(low, high, strict=True)))
        return [people for cell in corners if (people := self._cells.get(cell))]
