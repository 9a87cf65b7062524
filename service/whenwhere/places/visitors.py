"""Which places are public, so that naming one gives away nobody's home.

A place is public while enough people have been there, `DAYS` of them on days of their own and none of those a
friend of another, and nobody has made half of its visits.

A visitor is kept as a fingerprint of one byte, too little to say who they were. People who share one count as one
person, and one that may be a friend's counts as a friend's. Both can only keep a place private.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from whenwhere.common.arrays import Flags, Floats, Ints, Records
from whenwhere.common.compiling import helper, kernel
from whenwhere.common.ids import Text, as_text, hash_id
from whenwhere.common.table import Reader, Table, Writes
from whenwhere.messages.friend_lists import JoinedLists, entries_at, holds_at

DAYS = 4
"""A resident, one party and one tradesman make three."""
DAY_APART_S = 20 * 3600
SLOTS = 16
VISITORS_TABLE, WITHDRAWN_TABLE = "visitors", "withdrawn"

_PRIVATE, _PUBLIC, _WITHDRAWN = range(3)
_PLACE = np.dtype(
    [
        ("status", "u1"),
        ("last_visit", "<u4"),
        ("days", [("fingerprint", "u1"), ("time_s", "<u4")], DAYS),
        ("slots", [("fingerprint", "u1"), ("visits", "<u4")], SLOTS),
    ]
)
"""`last_visit` is a checksum, which shows a repeat. Visitors take the slots in turn, and later ones share them."""
_STORED = f"S{_PLACE.itemsize}"
"""numpy drops trailing zeros from such strings, so that a place with one visitor stays small."""


class Visitors:
    def __init__(self, read: Reader, min_visitors: int) -> None:
        self.withdrawn: Table[int] = Table(WITHDRAWN_TABLE, read)
        """For each place that has ever stopped being public, the times at which it stopped and started again."""
        self._table: Table[int] = Table(VISITORS_TABLE, read)
        self._enough = min_visitors

    def note(
        self, places: Ints, users: Sequence[str], times: Floats, friends: JoinedLists, starts: Ints, reached: float
    ) -> Ints:
        """Count some visits in order. Gives for each its place's visits so far, or zero while that is not public.

        `starts` say where each one's friend list is. `reached` is the time of the latest visit before these.
        """
        keys, numbers = np.unique(places, return_inverse=True)
        rows, starts = self._read(distinct := keys.tolist()), starts.astype(np.int64)
        visits, turned = _count(rows, keys, numbers, as_text(users), times, friends, starts, self._enough)
        self._write(distinct, rows)
        for i in np.flatnonzero(turned).tolist():
            self._turn(int(places[i]), max(reached, times[: i + 1].max()))
        counted: Ints = visits
        return counted

    def erase(self, user: str, places: Iterable[int], reached: float) -> list[int]:
        """Take back a person's visits to these places. Returns those that nobody else has been to."""
        keys = sorted(set(places))
        rows = self._read(keys)
        for i in np.flatnonzero(_uncount(rows, np.array(keys, np.int64), as_text([user]), self._enough)).tolist():
            self._turn(keys[i], np.nextafter(reached, -np.inf))
        self._write(keys, rows)
        return [key for key in keys if not self._table[key]]

    def judge(self, places: Ints) -> Flags:
        """Whether each is public, for visits that were counted under a higher `min_visitors`."""
        keys, numbers = np.unique(places, return_inverse=True)
        _judge_all(rows := self._read(keys.tolist()), self._enough)
        self._write(keys.tolist(), rows)
        public: Flags = rows["status"][numbers] == _PUBLIC
        return public

    def flush(self) -> Writes:
        return self._table.flush() | self.withdrawn.flush()

    def _read(self, keys: list[int]) -> Records:
        self._table.load(keys)
        return np.array(list(map(self._table.__getitem__, keys)), _STORED).view(_PLACE)

    def _write(self, keys: list[int], rows: Records) -> None:
        self._table.put_all(dict(zip(keys, rows.view(_STORED).tolist(), strict=True)))

    def _turn(self, place: int, time: float) -> None:
        self.withdrawn.put(place, self.withdrawn[place] + np.array(time, "<f8").tobytes())


def is_withdrawn(turns: bytes, time: float) -> bool:
    """Read a place's entry in `Visitors.withdrawn`, which may run ahead of `time`."""
    return bool(sum(turn < time for turn in memoryview(turns).cast("d")) % 2)


@kernel
def _count(
    rows: Any,
    keys: Ints,
    numbers: Ints,
    users: Text,
    times: Floats,
    friends: JoinedLists,
    starts: Ints,
    enough: int,
) -> tuple[Ints, Flags]:
    """For each visit, its place's visits if that is then public, and whether it was withdrawn or restored by it."""
    visits, turned, position = np.zeros(len(times), np.int64), np.zeros(len(times), np.bool_), 0
    for i in range(len(times)):
        row, place, time_s = rows[numbers[i]], keys[numbers[i]], int(times[i])
        fingerprint, position = _fingerprint(users, position, place)
        visit = (time_s << 8 | fingerprint) & 0xFFFFFFFF
        if visit != row["last_visit"] or not row["slots"][0]["visits"]:
            row["last_visit"] = visit
            _add_visit(row["slots"], fingerprint)
            _add_day(row["days"], place, fingerprint, times[i], friends, starts[i])
            turned[i] = _judge(row, enough)
        for slot in range(SLOTS * (row["status"] == _PUBLIC)):
            visits[i] += row["slots"][slot]["visits"]
    return visits, turned


@kernel
def _uncount(rows: Any, keys: Ints, user: Text, enough: int) -> Flags:
    turned = np.zeros(len(rows), np.bool_)
    for i in range(len(rows)):
        row, (fingerprint, _) = rows[i], _fingerprint(user, 0, keys[i])
        # Where every slot is taken, others may share the person's, and it stays.
        if not row["slots"][SLOTS - 1]["visits"]:
            _remove(row["slots"], fingerprint)
            _remove(row["days"], fingerprint)
            turned[i], row["last_visit"] = _judge(row, enough), 0
            if not row["slots"][0]["visits"]:
                row["status"] = _PRIVATE
    return turned


@kernel
def _judge_all(rows: Any, enough: int) -> None:
    for row in rows:
        _judge(row, enough)


@helper
def _fingerprint(ids: Text, position: int, place: int) -> tuple[int, int]:
    value, position = hash_id(ids, position, place)
    return value >> 40 & 0xFF, position


@helper
def _add_visit(slots: Any, fingerprint: int) -> None:
    for slot in range(SLOTS):
        if slots[slot]["fingerprint"] == fingerprint or not slots[slot]["visits"]:
            slots[slot]["fingerprint"] = fingerprint
            slots[slot]["visits"] += 1
            return
    slots[fingerprint % SLOTS]["visits"] += 1


@helper
def _add_day(days: Any, place: int, fingerprint: int, time: float, friends: JoinedLists, start: int) -> None:
    """Count a visit that is on another day than those counted, by a stranger to those who made them."""
    count, (entries, position), time_s = 0, entries_at(friends, start), int(time)
    while count < DAYS and days[count]["time_s"]:
        if days[count]["fingerprint"] == fingerprint or abs(time_s - np.int64(days[count]["time_s"])) < DAY_APART_S:
            return
        count += 1
    for entry in range(entries * (0 < count < DAYS)):
        friend, position = _fingerprint(friends.text, position, place)
        for day in range(count):
            if days[day]["fingerprint"] == friend and holds_at(friends, start, entry, time):
                return
    if count < DAYS:
        days[count]["fingerprint"], days[count]["time_s"] = fingerprint, time_s


@helper
def _remove(entries: Any, fingerprint: int) -> None:
    kept = 0
    for i in range(len(entries)):
        if entries[i]["fingerprint"] != fingerprint:
            entries[kept] = entries[i]
            kept += 1
    for i in range(kept, len(entries)):
        entries[i][0] = entries[i][1] = 0


@helper
def _judge(row: Any, enough: int) -> bool:
    """Set a place's status. Says whether that withdrew or restored it."""
    people = visits = most = 0
    for slot in range(SLOTS):
        own = int(row["slots"][slot]["visits"])
        people, visits, most = people + (own > 0), visits + own, max(most, own)
    before = row["status"]
    # To come back takes a margin, so that a place with one regular does not turn at every visit.
    if people >= enough and row["days"][DAYS - 1]["time_s"] and most * (3 if before == _WITHDRAWN else 2) < visits:
        row["status"] = _PUBLIC
        return bool(before == _WITHDRAWN)
    if before == _PUBLIC:
        row["status"] = _WITHDRAWN
    return bool(before == _PUBLIC)
