"""A position that is given as one value: GeoJSON, WKT or WKB."""

import re
from base64 import b64decode
from collections.abc import Mapping
from typing import Any

from pydantic_core import from_json
lazy import shapely

from whenwhere.errors import InvalidMessage

_MAX_LENGTH = 400
_DEGREES = 0, 4326, 4269, 4258, 4979
"""Reference systems, by EPSG number, whose coordinates are longitude and latitude."""
_SRID = re.compile(r"SRID=(\d+);", re.IGNORECASE)
_HEX = re.compile(r"(?:\\x|0x)?((?:[0-9a-fA-F]{2})+)")


def position_of(point: object) -> tuple[Any, Any]:
    """Latitude and longitude, which all three formats give the other way round.

    >>> position_of("SRID=4326;POINT(2.35 48.86)"), position_of({"type": "Point", "coordinates": [2.35, 48.86, 35]})
    ((48.86, 2.35), (48.86, 2.35))
    """
    try:
        lon, lat, *_ = _coordinates(point)
    except (ValueError, TypeError, KeyError) as error:
        if isinstance(error, InvalidMessage):
            raise
        raise InvalidMessage("position", "is not a GeoJSON, WKT or WKB point", "point") from None
    return lat, lon


def _coordinates(point: Any) -> Any:
    if isinstance(point, str) and point.lstrip().startswith("{"):
        point = from_json(point)
    point = getattr(point, "__geo_interface__", point)
    if isinstance(point, Mapping):
        if "wkb" in point:  # as Debezium sends it
            return _parsed(b64decode(point["wkb"]), point.get("srid") or 0)
        if point.get("type", "Point") != "Point":
            raise ValueError
        return point["coordinates"]
    if not isinstance(point, str):
        return _parsed(point, 0) if isinstance(point, bytes) else point
    if digits := _HEX.fullmatch(point):
        return _parsed(bytes.fromhex(digits[1]), 0)
    srid = _SRID.match(point)
    return _parsed(point[srid.end() :], int(srid[1])) if srid else _parsed(point, 0)


def _parsed(point: str | bytes, srid: int) -> Any:
    if len(point) > _MAX_LENGTH:
        raise ValueError
    shape = (shapely.from_wkt if isinstance(point, str) else shapely.from_wkb)(point, on_invalid="ignore")
    if not isinstance(shape, shapely.Point) or shape.is_empty:
        raise ValueError
    if (srid or shapely.get_srid(shape)) not in _DEGREES:
        raise InvalidMessage("position", "is not in degrees; transform it to SRID 4326", "point")
    return shape.x, shape.y
