"""What the live page asks about the world, so that its map and its lists say where things are with no network."""

from typing import Annotated, Any

from pydantic import Field, Json
from tzfpy import get_tz

from whenwhere.places.gazetteer import NO_TOWN, gazetteer
from whenwhere.web.endpoints import Endpoint, Sources
from whenwhere.web.land import land_cells

_TOWNS_LISTED = 300
_POSITIONS_ASKED = 200

_Position = tuple[Annotated[float, Field(ge=-90, le=90)], Annotated[float, Field(ge=-180, le=180)]]


class GetBackdrop(Endpoint):
    """Guarded like personal data, as the address of a tile server often holds a key."""

    path = "/backdrop.json"

    def answer(self, sources: Sources) -> dict[str, Any]:
        return {"tile_url": sources.settings.tile_url, "land": land_cells()}


class GetTowns(Endpoint):
    """The largest in a view."""

    path = "/towns.json"
    south: float
    west: float
    north: float
    east: float

    def answer(self, sources: Sources) -> list[dict[str, Any]]:
        rows = gazetteer().within(self.south, self.west, self.north, self.east)
        return [gazetteer()[row]._asdict() for row in rows[:_TOWNS_LISTED].tolist()]


class GetSurroundings(Endpoint):
    """The town, the city and the time zone of each position."""

    path = "/surroundings.json"
    positions: Json[Annotated[list[_Position], Field(min_length=1, max_length=_POSITIONS_ASKED)]]

    def answer(self, sources: Sources) -> list[dict[str, Any]]:
        known, (lats, lons) = gazetteer(), zip(*self.positions, strict=True)
        towns, cities = (
            [None if row == NO_TOWN else known[row]._asdict() for row in rows.tolist()]
            for rows in (known.towns(lats, lons), known.cities(lats, lons))
        )
        return [
            {"town": town, "city": city, "zone": get_tz(lon, lat) or "UTC"}
            for town, city, (lat, lon) in zip(towns, cities, self.positions, strict=True)
        ]


ATLAS: tuple[type[Endpoint], ...] = GetBackdrop, GetTowns, GetSurroundings
"""These serve the page alone, and are no part of the described API."""
