"""Venues as places. Each is pinned within 8 m of its first check-in, so that all its check-ins share a key."""

from collections.abc import Iterable, Sequence
from zlib import crc32

from whenwhere.common.table import Reader, Table, Writes
from whenwhere.places.keys import FIRST_VENUE_TAG, TAGS, place_key


def _preferred_key(lat: float, lon: float, venue: str) -> int:
    # The key goes into other people's histories, where no erasure could reach the first visitor's exact position.
    return place_key(round(lat, 4), round(lon, 4), FIRST_VENUE_TAG + crc32(venue.encode()) % (TAGS - FIRST_VENUE_TAG))


class Venues:
    def __init__(self, read: Reader) -> None:
        self._keys: Table[str] = Table("venue-keys", read)
        self._ids: Table[int] = Table("venue-ids", read)

    def pin(self, lats: Sequence[float], lons: Sequence[float], venues: Sequence[str]) -> list[int]:
        """The key of each venue, or zero where its id is empty."""
        self._keys.load(venues)
        new = [
            (lat, lon, venue)
            for lat, lon, venue in zip(lats, lons, venues, strict=True)
            if venue and not self._keys[venue]
        ]
        self._ids.load(_preferred_key(*visit) for visit in new)
        for lat, lon, venue in new:
            if not self._keys[venue]:
                key = _preferred_key(lat, lon, venue)
                while key % TAGS < FIRST_VENUE_TAG or self._ids[key]:
                    key += 1
                self._keys.put(venue, b"%d" % key)
                self._ids.put(key, venue.encode())
        return [int(self._keys[venue] or 0) for venue in venues]

    def load(self, keys: Iterable[int]) -> None:
        self._ids.load(key for key in keys if key % TAGS >= FIRST_VENUE_TAG)

    def id(self, key: int) -> str:
        """Empty for a place that is no venue."""
        return self._ids[key].decode() if key % TAGS >= FIRST_VENUE_TAG else ""

    def forget(self, keys: list[int]) -> None:
        self.load(keys)
        for key in keys:
            if venue := self.id(key):
                self._keys.put(venue, b"")
                self._ids.put(key, b"")

    def flush(self) -> Writes:
        return self._keys.flush() | self._ids.flush()
