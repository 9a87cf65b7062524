"""Which place a check-in counts for: its venue, its nearest stop or its H3 cell."""

from collections.abc import Sequence
from functools import lru_cache
from typing import TYPE_CHECKING, TypeAlias

from h3.api import basic_int as h3

from whenwhere.places.keys import STOP_TAG, TAGS, centre, place_key
from whenwhere.places.venues import Venues
from whenwhere.settings import PlaceSettings
from whenwhere.table import Reader, nothing_stored

if TYPE_CHECKING:
    from whenwhere.places.voronoi import StopRegions

Description: TypeAlias = tuple[str, float, float, str | None]
"""A place's public id, latitude, longitude and name."""


@lru_cache(maxsize=1 << 17)
def _cell_key(cell: int) -> int:
    return place_key(*h3.cell_to_latlng(cell))


@lru_cache(maxsize=4)
def stop_regions(settings: PlaceSettings) -> "StopRegions | None":
    if not settings.stops:
        return None
    # Imported here because scipy and the file reader are slow to load, and most workers need neither.
    from whenwhere.files.stops import read_stops
    from whenwhere.places.voronoi import StopRegions

    return StopRegions([stop for path in settings.stops for stop in read_stops(path)], settings.stop_reach_m)


class Places:
    def __init__(self, settings: PlaceSettings, read: Reader = nothing_stored) -> None:
        self.venues = Venues(read)
        self._by_venue = settings.places == "venues"
        self._resolution = settings.h3_resolution
        self._regions = stop_regions(settings)
        self.describe = lru_cache(maxsize=1 << 16)(self._describe)

    def locate_all(self, lats: Sequence[float], lons: Sequence[float], venues: Sequence[str]) -> list[int]:
        keys = self.venues.pin(list(zip(lats, lons, venues, strict=True))) if self._by_venue else [0] * len(venues)
        if self._regions and lats:
            keys = [key or stop for key, stop in zip(keys, self._regions.nearest(lats, lons), strict=True)]
        cell, resolution = h3.latlng_to_cell, self._resolution
        return [key or _cell_key(cell(lat, lon, resolution)) for lat, lon, key in zip(lats, lons, keys, strict=True)]

    def locate(self, lat: float, lon: float, venue: str = "") -> int:
        return self.locate_all([lat], [lon], [venue])[0]

    def describe_all(self, keys: list[int]) -> list[Description]:
        if self._by_venue:
            self.venues.load(keys)
        return list(map(self.describe, keys))

    def _describe(self, key: int) -> Description:
        lat, lon = centre(key)
        if self._regions and key % TAGS == STOP_TAG:
            stop = self._regions.stops[key]
            return stop.id, stop.lat, stop.lon, stop.name or None
        # An erasure takes a venue with it if its only other visitor shared the person's mark.
        if venue := self.venues.id(key):
            return venue, round(lat, 5), round(lon, 5), None
        return f"{h3.latlng_to_cell(lat, lon, self._resolution):x}", round(lat, 5), round(lon, 5), None
