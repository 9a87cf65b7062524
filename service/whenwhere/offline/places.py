"""The scheme of places that some settings name, with its files of stops read."""

from collections import Counter
from functools import lru_cache

from whenwhere.places.scheme import Places
from whenwhere.places.stops import StopRegions
from whenwhere.settings import PlaceSettings
lazy from whenwhere.offline.files.stops import read_stops


def places_of(settings: PlaceSettings) -> Places:
    return Places(settings, _regions(settings) if settings.stops else None)


@lru_cache(maxsize=4)
def _regions(settings: PlaceSettings) -> StopRegions:
    feeds = {path: read_stops(path) for path in dict.fromkeys(settings.stops)}
    spots = {(stop.id, stop.lat, stop.lon) for stops in feeds.values() for stop in stops}
    # GTFS makes an id unique only within its feed.
    uses = Counter(stop_id for stop_id, _, _ in spots)
    stops = [
        stop._replace(id=f"{stop.id}@{stop.lat:.5f},{stop.lon:.5f}") if uses[stop.id] > 1 else stop
        for own in feeds.values()
        for stop in own
    ]
    return StopRegions(stops, settings.stop_reach_m)
