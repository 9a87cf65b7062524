"""A coarse map of the land, so that a view of the world means something without a tile server."""

from functools import cache

from tzfpy import get_tz

_CELLS_A_DEGREE = 2
_SOUTH, _NORTH = -58, 80


@cache
def land_cells() -> dict[str, object]:
    """Rows from the south, each with a 1 for every cell of land from 180° west."""
    lons = _centres(-180, 180)
    rows = ["".join("01"[_is_land(lat, lon)] for lon in lons) for lat in _centres(_SOUTH, _NORTH)]
    return {"south": _SOUTH, "step": 1 / _CELLS_A_DEGREE, "rows": rows}


def _is_land(lat: float, lon: float) -> bool:
    """The time zones of the open sea are the Etc ones.

    >>> _is_land(48.9, 2.3), _is_land(30, -40)
    (True, False)
    """
    return not (get_tz(lon, lat) or "Etc").startswith("Etc")


def _centres(start: int, end: int) -> list[float]:
    return [start + (cell + 0.5) / _CELLS_A_DEGREE for cell in range((end - start) * _CELLS_A_DEGREE)]
