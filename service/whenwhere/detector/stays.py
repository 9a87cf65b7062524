"""The stays that a detector holds, in arrays: a million people out at once take little memory."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise, starmap
from math import inf
from operator import attrgetter
from struct import Struct
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Floats, Ints, Records, stored_fields
from whenwhere.common.ids import as_text
from whenwhere.detector.index import Index, Reach, enter_all, identify, stays_of
from whenwhere.detector.matching import match
from whenwhere.messages.friend_lists import JoinedLists
from whenwhere.messages.sightings import CHECKED_IN, GLIMPSED, LEFT, RUN_GAP_S, Sightings, Venue
from whenwhere.places.sphere import Point

_SPARE_SLOTS = 256
_Float = Annotated[float, "<f8"]
_Flag = Annotated[bool, "?"]


class Stay(msgspec.Struct, frozen=True, gc=False):
    """One person's time in one group, or their phone's at one spot: a copy of a row, and whose it is."""

    first: _Float
    seen: _Float
    """Their latest sighting, whose position follows."""
    lat: _Float
    lon: _Float
    left: _Float
    """When they next checked in elsewhere, or their phone left."""
    x: _Float
    y: _Float
    z: _Float
    """The group's anchor."""
    met_from: _Float
    met_until: _Float
    """The span of the ended meetings that it was in; zero if there was none."""
    place: Annotated[int, "<i8"]
    """Their own."""
    public: _Flag
    friend_count: Annotated[int, "<u2"]
    every_s: Annotated[int, "<u2"]
    """Between a phone's fixes."""
    member: _Flag
    """Whether the group is or was a meeting. For a phone's, whether it is in an open one."""
    phone: _Flag
    tracked: _Flag
    """Whether it was their phone that showed when they left a check-in."""
    slot: int
    user: str
    area: str
    venue: Venue | None

    @property
    def point(self) -> Point:
        return self.x, self.y, self.z

    def until(self, reach: Reach) -> float:
        return self.seen if self.phone else min(self.left, self.seen + reach.lone_life_s)


STAY = np.dtype([*stored_fields(Stay), ("next", "<i4"), ("person", "<i8")])
"""The last two belong to the index."""
_COPIED = [name for name, _ in stored_fields(Stay)]
_copied = attrgetter(*_COPIED)
_ROW = Struct("<" + "".join(STAY[name].char for name in _COPIED).replace("l", "q"))
"""Those fields again, since numpy takes several times as long over one row."""
_SIZE = STAY.itemsize
_RAW = f"V{STAY.itemsize}"
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[bytes, str, str, Venue | None]).decode


class StayBlock(msgspec.Struct, array_like=True):
    rows: bytes = b""
    users: Sequence[str] = ()
    areas: Sequence[str] = ()
    venues: Sequence[Venue | None] = ()

    @classmethod
    def of(cls, stored: Sequence[bytes]) -> StayBlock:
        rows, *others = zip(*map(_decode, stored), strict=True) if stored else ((),)
        return cls(b"".join(rows), *others)

    def take(self, indices: Ints) -> StayBlock:
        chosen, columns = indices.tolist(), (self.users, self.areas, self.venues)
        others: Any = (list(map(column.__getitem__, chosen)) for column in columns)
        return StayBlock(np.frombuffer(self.rows, _RAW)[indices].tobytes(), *others)

    def split(self, bounds: list[int]) -> Iterator[StayBlock]:
        for a, b in pairwise(bounds):
            rows = self.rows[a * STAY.itemsize : b * STAY.itemsize]
            yield StayBlock(rows, self.users[a:b], self.areas[a:b], self.venues[a:b])

    def stays(self) -> list[Stay]:
        rows = zip(np.frombuffer(self.rows, STAY)[_COPIED].tolist(), self.users, self.areas, self.venues, strict=True)
        return list(starmap(Stay, ((*row, 0, *others) for row, *others in rows)))


class Stays:
    """A stay keeps its slot while it is held, and is stored under that number."""

    def __init__(self, reach: Reach) -> None:
        self.reach = reach
        self._rows = self._room = np.zeros(0, STAY)
        self._bytes = self._rows.view(np.uint8).data
        self._users = np.zeros(0, np.dtypes.StringDType())
        self._areas, self._venues = np.zeros(0, object), np.zeros(0, object)
        self._held, self._changed, self._stored = (np.zeros(0, bool) for _ in range(3))
        self._free = np.zeros(0, np.int64)
        self._secret = secrets.token_hex(8)
        """Seeds the hashes of ids, so that nobody can choose ids that collide."""

    def __len__(self) -> int:
        return int(self._held.sum())

    def __getitem__(self, slot: int) -> Stay:
        return Stay(
            *_ROW.unpack_from(self._bytes, slot * _SIZE), slot, self._users[slot], self._areas[slot], self._venues[slot]
        )  # type: ignore[call-arg]

    def take_in(
        self, sightings: Sightings, due: Floats, notes: NDArray[np.uint8]
    ) -> Iterator[tuple[int, int, int, Ints]]:
        """See `match`."""
        given, slots, rows = sightings.rows, self._allot(len(sightings)), np.zeros(len(sightings), STAY)
        for field in "first", "seen", "lat", "lon", "place", "every_s":
            rows[field] = given[field]
        rows["public"] = given["fame"] > 0
        rows["left"], rows["phone"] = (
            np.where(np.isin(given["kind"], (LEFT, GLIMPSED)), given["seen"], inf),
            given["kind"] != CHECKED_IN,
        )
        seeds = self._fill(slots, rows, sightings.user_id, sightings.area, are_new=True)
        self._venues[slots] = None
        for number, venue in sightings.venues.items():
            self._venues[slots[number]] = venue
        friends = JoinedLists.of(sightings.friend_lists)
        found: Iterator[tuple[int, int, int, Ints]] = match(
            self._index, self.reach, given, slots.copy(), seeds, friends, due, notes
        )
        return found

    def put(self, stay: Stay) -> None:
        _ROW.pack_into(self._bytes, stay.slot * _SIZE, *_copied(stay))
        self._changed[stay.slot] = True

    def release(self, slots: int | list[int] | Ints) -> None:
        self._held[slots], self._changed[slots] = False, True

    def reindex(self) -> None:
        """After an anchor has moved. The next check-ins will find no free slot, and make the index anew."""
        self._free = self._free[:0]

    def beside(self, stay: Stay) -> list[Stay]:
        """All of the same person's in that area. Only while sightings are being taken in."""
        return [self[slot] for slot in stays_of(self._index, self._rows["person"][stay.slot]).tolist()]

    def of(self, users: set[str]) -> list[int]:
        slots = np.flatnonzero(self._held)
        return [slot for slot, user in zip(slots.tolist(), self._users[slots].tolist(), strict=True) if user in users]

    def take_closed(self, watermark: float) -> StayBlock:
        """Release those that no punctual sighting can meet or carry on. Returns the ones that a late one still can."""
        rows, reach = self._rows, self.reach
        is_open = rows["member"] & (rows["phone"] | (rows["met_until"] == 0))
        until = np.maximum(rows["seen"] + max(reach.lone_life_s, RUN_GAP_S), rows["met_until"])
        self.release(closed := np.flatnonzero(self._held & ~is_open & (until < watermark)))
        kept = closed[until[closed] >= watermark - reach.upload_s]
        others = (column[kept].tolist() for column in (self._users, self._areas, self._venues))
        return StayBlock(rows.view(_RAW)[kept].tobytes(), *others)

    def bring_back(self, blocks: list[StayBlock]) -> None:
        for block in blocks:
            self._hold(slots := self._allot(len(block.users)), block)
            self._changed[slots] = True
            enter_all(self._index, self.reach, slots)

    def restore(self, stored: Mapping[int, bytes]) -> None:
        if stored:
            self._grow(max(stored) + 1)
            self._hold(slots := np.array(list(stored)), StayBlock.of(list(stored.values())))
            self._stored[slots] = True

    def flush(self) -> dict[int, bytes]:
        """The stored form of the stays that changed; empty for those that are gone."""
        changed = np.flatnonzero(self._changed)
        held = self._held[changed]
        kept, gone = changed[held], changed[~held & self._stored[changed]]
        self._changed[changed], self._stored[changed] = False, held
        columns = (column[kept].tolist() for column in (self._rows.view(_RAW), self._users, self._areas, self._venues))
        values = map(_encode, zip(*columns, strict=True))
        return dict.fromkeys(gone.tolist(), b"") | dict(zip(kept.tolist(), values, strict=True))

    def _hold(self, slots: Ints, block: StayBlock) -> None:
        self._fill(slots, np.frombuffer(block.rows, STAY), block.users, block.areas, are_new=False)
        self._venues[slots], self._held[slots] = np.fromiter(block.venues, object), True

    def _fill(self, slots: Ints, rows: Records, users: Sequence[str], areas: Sequence[str], are_new: bool) -> Ints:
        """Returns each stay's seed. Each area has its own, so that its people are strangers to the others'."""
        self._rows.view(_RAW)[slots] = rows.view(_RAW)
        self._users[slots], self._areas[slots] = np.array(users, self._users.dtype), np.fromiter(areas, object)
        by_area = {area: hash(self._secret + area) for area in set(areas)}
        seeds = np.fromiter(map(by_area.__getitem__, areas), np.int64, len(areas))
        identify(self._rows, slots, as_text(users), seeds, are_new)
        return seeds

    def _allot(self, count: int) -> Ints:
        if len(self._free) < count:
            # A released slot may still be in a chain, so it is free only once the chains are made anew.
            held = np.flatnonzero(self._held)
            self._grow(len(held) + len(held) // 4 + count + _SPARE_SLOTS)
            self._free = np.flatnonzero(~self._held)
            size = 2 << len(self._held).bit_length()  # a power of two, so that a mask picks the slot
            tables = np.full(size, -1, np.int32), np.full(size, -inf), np.zeros(size, np.uint16)
            self._index = Index(self._rows, self._held, self._changed, *tables)
            enter_all(self._index, self.reach, held)
        slots, self._free = self._free[:count], self._free[count:]
        return slots

    def _grow(self, size: int) -> None:
        if (more := size - len(self._rows)) > 0:
            if size > len(self._room):
                # Pages take no memory until they are used, and a copy takes twice as much while it lasts.
                self._room = np.zeros(4 * size, STAY)
                self._room.view(_RAW)[: len(self._rows)] = self._rows.view(_RAW)
            self._rows = self._room[:size]
            for name in "_users", "_areas", "_venues", "_held", "_changed", "_stored":
                column = getattr(self, name)
                setattr(self, name, np.concatenate([column, np.zeros(more, column.dtype)]))
            self._bytes = self._rows.view(np.uint8).data
