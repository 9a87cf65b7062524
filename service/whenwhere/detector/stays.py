"""The stays that a detector holds, in arrays: a million people out at once take little memory."""

import secrets
from collections.abc import Iterator, Mapping, Sequence
from math import inf
from operator import attrgetter
from typing import Annotated, NamedTuple, TypeAlias

import msgspec
import numpy as np

from whenwhere.common.arrays import Ints, stored_fields
from whenwhere.common.ids import as_text
from whenwhere.detector.matching import Reach, identify, index, match
from whenwhere.messages.batches import CheckIns
from whenwhere.messages.friend_lists import FriendList, JoinedLists

_SWEEP_EVERY_S = 600
_SPARE_SLOTS = 256

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[bytes, str, str]).decode


_Float: TypeAlias = Annotated[float, "<f8"]


class Stay(NamedTuple):
    """One person's time in one group: a copy of a row, and whose it is."""

    first: _Float
    seen: _Float
    """Their latest sighting, whose position follows."""
    lat: _Float
    lon: _Float
    left: _Float
    """When they next checked in elsewhere."""
    x: _Float
    y: _Float
    z: _Float
    """The group's anchor."""
    place: Annotated[int, "<i8"]
    """Their own."""
    public: Annotated[bool, "?"]
    friend_count: Annotated[int, "<u2"]
    member: Annotated[bool, "?"]
    """Whether the group is a meeting."""
    slot: int
    user: str
    area: str


STAY = np.dtype([*stored_fields(Stay), ("next", "<i4"), ("person", "<i8")])
"""The last two belong to the index."""
_COPIED = [name for name, _ in stored_fields(Stay)]
_copied = attrgetter(*_COPIED)


def decode_stay(stored: bytes) -> Stay:
    row, user, area = _decode(stored)
    return Stay._make((*np.frombuffer(row, STAY)[_COPIED].item(), 0, user, area))


class Stays:
    """A stay keeps its slot for life, and is stored under that number."""

    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._rows = np.zeros(0, STAY)
        self._copies = self._rows[_COPIED]
        self._users, self._areas = np.zeros(0, object), np.zeros(0, object)
        self._held, self._changed, self._stored = (np.zeros(0, bool) for _ in range(3))
        self._free = np.zeros(0, np.int64)
        self._secret = secrets.token_hex(8)
        """Seeds the hashes of ids, so that nobody can choose ids that collide."""
        self._sweep_at = -inf

    def __len__(self) -> int:
        return int(self._held.sum())

    def __getitem__(self, slot: int) -> Stay:
        return Stay._make((*self._copies.item(slot), slot, self._users[slot], self._areas[slot]))

    def take_in(
        self, check_ins: CheckIns, lists: Mapping[str, FriendList]
    ) -> Iterator[tuple[int, int, int, list[int]]]:
        """See `match`; after the check-in's index comes the slot of its new stay."""
        slots, rows = self._allot(len(check_ins)), np.zeros(len(check_ins), STAY)
        for field in "lat", "lon", "place", "public":
            rows[field] = getattr(check_ins, field)
        rows["first"] = check_ins.time
        rows["seen"], rows["left"] = rows["first"], inf
        seeds = self._fill(slots, rows, check_ins.user_id, check_ins.area)
        watermarks, friends = np.array(check_ins.watermark, float), JoinedLists.of(lists, check_ins.user_id)
        table = self._rows, self._held, self._changed, self._chains, self._grid, self._reach
        for i, own, nearby in match(*table, slots, seeds, watermarks, friends):
            yield i, slots.item(i), own, nearby.tolist()

    def put(self, stay: Stay) -> None:
        self._copies[stay.slot] = _copied(stay)
        self._changed[stay.slot] = True

    def release(self, slots: int | list[int] | Ints) -> None:
        self._held[slots], self._changed[slots] = False, True

    def reindex(self) -> None:
        """After an anchor has moved. The next check-ins will find no free slot, and make the index anew."""
        self._free = self._free[:0]

    def sweep(self, watermark: float) -> None:
        """Nobody is told when a lone group closes, so they are dropped many at a time."""
        if watermark >= self._sweep_at:
            closed = self._rows["first"] + self._reach.lone_life_s < watermark
            self.release(np.flatnonzero(self._held & closed & ~self._rows["member"]))
            self._sweep_at = watermark + _SWEEP_EVERY_S

    def of(self, users: set[str]) -> list[int]:
        slots = np.flatnonzero(self._held)
        return [slot for slot, user in zip(slots.tolist(), self._users[slots], strict=True) if user in users]

    def restore(self, stored: Mapping[int, bytes]) -> None:
        if stored:
            slots, (rows, users, areas) = np.array(list(stored)), zip(*map(_decode, stored.values()), strict=True)
            self._grow(max(stored) + 1)
            self._fill(slots, np.frombuffer(b"".join(rows), STAY), users, areas)
            self._held[slots] = self._stored[slots] = True

    def flush(self) -> dict[int, bytes]:
        """The stored form of the stays that changed; empty for those that are gone."""
        changed = np.flatnonzero(self._changed)
        held = self._held[changed]
        kept, gone = changed[held], changed[~held & self._stored[changed]]
        self._changed[changed], self._stored[changed] = False, held
        rows = self._rows.view(f"V{STAY.itemsize}")[kept].tolist()
        values = map(_encode, zip(rows, self._users[kept], self._areas[kept], strict=True))
        return dict.fromkeys(gone.tolist(), b"") | dict(zip(kept.tolist(), values, strict=True))

    def _fill(self, slots: Ints, rows: np.ndarray, users: Sequence[str], areas: Sequence[str]) -> Ints:
        """Returns each stay's seed. Each area has its own, so that its people are strangers to the others'."""
        self._rows[slots], self._users[slots], self._areas[slots] = (
            rows,
            np.array(users, object),
            np.array(areas, object),
        )
        by_area = {area: hash(self._secret + area) for area in set(areas)}
        seeds = np.fromiter(map(by_area.__getitem__, areas), np.int64, len(areas))
        identify(self._rows, slots, as_text(users), seeds)
        return seeds

    def _allot(self, count: int) -> Ints:
        if len(self._free) < count:
            # A released slot may still be in a chain, so it is free only once the chains are made anew.
            held = np.flatnonzero(self._held)
            self._grow(len(held) + len(held) // 4 + count + _SPARE_SLOTS)
            self._free = np.flatnonzero(~self._held)
            size = 2 << len(self._held).bit_length()  # a power of two, so that a mask picks the slot
            self._chains, self._grid = np.full(size, -1), np.full(size, -inf)
            index(self._rows, held, self._chains, self._grid, self._reach)
        slots, self._free = self._free[:count], self._free[count:]
        return slots

    def _grow(self, size: int) -> None:
        if (more := size - len(self._rows)) > 0:
            for name in "_rows", "_users", "_areas", "_held", "_changed", "_stored":
                column = getattr(self, name)
                setattr(self, name, np.concatenate([column, np.zeros(more, column.dtype)]))
            self._copies = self._rows[_COPIED]
