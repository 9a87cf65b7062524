"""The scheme of places that some settings name, with its files of stops read."""

from functools import lru_cache

from whenwhere.places.scheme import Places
from whenwhere.places.stops import StopRegions
from whenwhere.settings import PlaceSettings


def places_of(settings: PlaceSettings) -> Places:
    return Places(settings, _regions(settings) if settings.stops else None)


@lru_cache(maxsize=4)
def _regions(settings: PlaceSettings) -> StopRegions:
    # The file reader is slow to load, and most workers do not need it.
    from whenwhere.offline.files.stops import read_stops

    return StopRegions([stop for path in settings.stops for stop in read_stops(path)], settings.stop_reach_m)
