"""Places of a person's own history, as answers show them."""

from typing_extensions import TypedDict

from whenwhere.places.names import Names
from whenwhere.places.scheme import Places
from whenwhere.runtime.storage.store import Store


class NamedPlace(TypedDict):
    place_id: str
    lat: float
    lon: float
    name: str | None
    """As in a prediction."""


def venue_names(store: Store, keys: list[int]) -> dict[int, str]:
    """Of those places that are a named venue, or a cell with a public one."""
    return {key: name for key, changes in Names(store.read).changes(keys).items() if (name := changes[-1][1].name)}


def named_places(store: Store, places: Places, keys: list[int]) -> list[NamedPlace]:
    venues = venue_names(store, keys)
    return [
        {"place_id": place_id, "lat": lat, "lon": lon, "name": name or venues.get(key) or town}
        for key, (place_id, lat, lon, name), town in zip(
            keys, places.describe_all(keys), places.towns(keys), strict=True
        )
    ]
