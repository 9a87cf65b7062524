"""What places are called. A venue goes by its latest name, and a cell by that of its best-known public venue."""

from hashlib import blake2b
from typing import NamedTuple

import msgspec

from whenwhere.common.table import Reader, Table, Writes
from whenwhere.messages.sightings import Venue

_CHANGES_KEPT = 4
_ANY = 0
"""A key that is there once any place has a name, so that a service without names never looks for them."""


class Mention(NamedTuple):
    """A check-in that named its venue."""

    place: int
    time: float
    key: int
    venue: Venue
    visits: int
    """To the venue, or zero if it may not be shown."""


class _Naming(msgspec.Struct, array_like=True):
    key: int = 0
    visits: int = 0
    changes: list[tuple[float, Venue]] = msgspec.field(default_factory=list)
    """The predictor runs behind, and reads them as of a time."""


_decode = msgspec.msgpack.Decoder(_Naming).decode


def venue_key(place: int, identity: str) -> int:
    """For counting the visitors of a venue inside a cell. It is negative, as no place's is."""
    return -1 - (int.from_bytes(blake2b(f"{place} {identity}".encode(), digest_size=8).digest()) >> 1)


class Names:
    def __init__(self, read: Reader) -> None:
        self._table: Table[int] = Table("names", read)

    def note(self, mentions: list[Mention]) -> None:
        self._table.load(places := {one.place for one in mentions})
        namings = {place: _decode(stored) if (stored := self._table[place]) else _Naming() for place in places}
        for place, time, key, venue, visits in mentions:
            naming = namings[place]
            since, older = naming.changes[-1] if naming.changes else (time, Venue())
            if key == naming.key:
                venue = Venue() if not visits else venue.over(older) if time >= since else older
            elif visits <= naming.visits:
                continue
            naming.key, naming.visits = key, visits
            if venue != older:
                naming.changes = [*naming.changes, (max(time, since), venue)][-_CHANGES_KEPT:]
        if named := {place: msgspec.msgpack.encode(naming) for place, naming in namings.items() if naming.changes}:
            self._table.put_all(named | {_ANY: b"1"})

    def changes(self, places: list[int]) -> dict[int, list[tuple[float, Venue]]]:
        """For those that have had a name, what it was from when, in order."""
        if not self._table[_ANY]:
            return {}
        self._table.load(places)
        return {place: _decode(stored).changes for place in places if (stored := self._table[place])}

    def forget(self, places: list[int]) -> None:
        self._table.load(places)
        self._table.put_all({place: b"" for place in places if self._table[place]})

    def flush(self) -> Writes:
        return self._table.flush()
