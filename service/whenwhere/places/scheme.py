"""Which place a check-in counts for: its venue, its nearest stop or its H3 cell."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from h3.api import basic_int as h3

from whenwhere.common.table import Reader, nothing_stored
from whenwhere.places.gazetteer import TownNames
from whenwhere.places.keys import STOP_TAG, TAGS, centre, place_key
from whenwhere.places.stops import StopRegions
from whenwhere.places.venues import Venues
from whenwhere.settings import PlaceSettings

_TOWNS = TownNames()


class Place(NamedTuple):
    """As messages show it."""

    place_id: str
    lat: float
    lon: float
    name: str | None = None


@lru_cache(maxsize=1 << 17)
def _cell_key(cell: int) -> int:
    return place_key(*h3.cell_to_latlng(cell))


class Places:
    def __init__(self, settings: PlaceSettings, regions: StopRegions | None, read: Reader = nothing_stored) -> None:
        self.venues = Venues(read)
        self.regions = regions
        self.describe = lru_cache(maxsize=1 << 16)(self._describe)
        self._settings = settings
        self._by_venue = settings.places == "venues"
        self._resolution = settings.h3_resolution

    def reading(self, read: Reader) -> Places:
        """The same scheme over stored venues, with caches of its own."""
        return Places(self._settings, self.regions, read)

    def locate_all(self, lats: Sequence[float], lons: Sequence[float], venues: Sequence[str]) -> list[int]:
        keys = self.venues.pin(lats, lons, venues) if self._by_venue else [0] * len(venues)
        if self.regions and lats:
            keys = [key or stop for key, stop in zip(keys, self.regions.nearest(lats, lons), strict=True)]
        cell, resolution = h3.latlng_to_cell, self._resolution
        return [key or _cell_key(cell(lat, lon, resolution)) for lat, lon, key in zip(lats, lons, keys, strict=True)]

    def locate(self, lat: float, lon: float, venue: str = "") -> int:
        return self.locate_all([lat], [lon], [venue])[0]

    def describe_all(self, keys: list[int]) -> list[Place]:
        if self._by_venue:
            self.venues.load(keys)
        return list(map(self.describe, keys))

    def towns(self, keys: list[int]) -> list[str | None]:
        """The neighbourhood or town of each that is a cell."""
        _TOWNS.load([key for key in keys if not key % TAGS])
        return [None if key % TAGS else _TOWNS[key] for key in keys]

    def _describe(self, key: int) -> Place:
        lat, lon = centre(key)
        if self.regions and key % TAGS == STOP_TAG:
            stop = self.regions.stops[key]
            return Place(stop.id, stop.lat, stop.lon, stop.name or None)
        # An erasure takes a venue with it if its only other visitor shared the person's fingerprint.
        if venue := self.venues.id(key):
            return Place(venue, round(lat, 5), round(lon, 5))
        return Place(f"{h3.latlng_to_cell(lat, lon, self._resolution):x}", round(lat, 5), round(lon, 5))
