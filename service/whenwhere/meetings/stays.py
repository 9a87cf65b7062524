"""The stays that a detector holds, in arrays: a million people out at once take little memory."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple

import msgspec
import numpy as np

from whenwhere.ids import IdLists, as_text
from whenwhere.meetings.matching import STAY, Ints, Reach, identify, index, match
from whenwhere.messages.inputs import Columns

_SWEEP_EVERY_S = 600
_SPARE_SLOTS = 256

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[bytes, str, str]).decode


class Stay(NamedTuple):
    """A copy of one row; see `STAY`."""

    slot: int
    user: str
    area: str
    first: float
    seen: float
    lat: float
    lon: float
    left: float
    x: float
    y: float
    z: float
    place: int
    public: bool
    member: bool


def decode_stay(stored: bytes) -> Stay:
    row, user, area = _decode(stored)
    return Stay(0, user, area, *np.frombuffer(row, STAY).item()[:-2])


class Stays:
    """A stay keeps its slot for life, and is stored under that number."""

    def __init__(self, reach: Reach) -> None:
        self._reach = reach
        self._rows = np.zeros(0, STAY)
        self._users, self._areas = np.zeros(0, object), np.zeros(0, object)
        self._held, self._changed, self._stored = (np.zeros(0, bool) for _ in range(3))
        self._free = np.zeros(0, np.int64)
        self._secret = secrets.token_hex(8)
        """Seeds the hashes of ids, so that nobody can choose ids that collide."""
        self._sweep_at = -inf

    def __len__(self) -> int:
        return int(self._held.sum())

    def __getitem__(self, slot: int) -> Stay:
        return Stay(slot, self._users[slot], self._areas[slot], *self._rows.item(slot)[:-2])

    def take_in(
        self,
        check_ins: Columns,
        places: Sequence[int],
        public: Sequence[bool],
        horizons: Sequence[float],
        rosters: Iterable[bytes],
    ) -> Iterator[tuple[int, int, int, list[int]]]:
        """See `match`; after the check-in's index comes the slot of its new stay."""
        times, users, lats, lons, _, areas = check_ins
        slots, rows = self._allot(len(times)), np.zeros(len(times), STAY)
        rows["first"], rows["lat"], rows["lon"], rows["place"], rows["public"] = times, lats, lons, places, public
        rows["seen"], rows["left"] = rows["first"], inf
        seeds = self._fill(slots, rows, users, areas)
        friends = IdLists.of(rosters)
        table = self._rows, self._held, self._changed, self._chains, self._grid, self._reach
        for i, own, nearby in match(*table, slots, seeds, np.array(horizons, float), *friends):
            yield i, slots.item(i), own, nearby.tolist()

    def put(self, stay: Stay) -> None:
        self._rows[stay.slot] = (*stay[3:], *self._rows.item(stay.slot)[-2:])
        self._changed[stay.slot] = True

    def release(self, slots: int | list[int] | Ints) -> None:
        self._held[slots], self._changed[slots] = False, True

    def reindex(self) -> None:
        """After an anchor has moved. The next check-ins will find no free slot, and make the index anew."""
        self._free = self._free[:0]

    def sweep(self, horizon: float) -> None:
        """Nobody is told when a lone group closes, so they are dropped many at a time."""
        if horizon >= self._sweep_at:
            closed = self._rows["first"] + self._reach.lone_life_s < horizon
            self.release(np.flatnonzero(self._held & closed & ~self._rows["member"]))
            self._sweep_at = horizon + _SWEEP_EVERY_S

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
