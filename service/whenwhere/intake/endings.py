"""Friendships that are dated to end after the latest check-in, and so still have predictions to revise."""

from bisect import bisect
from collections.abc import Container, Iterable
from operator import attrgetter
from typing import NamedTuple

import msgspec

from whenwhere.common.table import Writes

ENDINGS_TABLE = "endings"
_FORETOLD_AT_ONCE = 1000


class Ending(NamedTuple):
    time: float
    user_id: str
    friend_id: str


_encode = msgspec.msgpack.encode
_decode = msgspec.msgpack.Decoder(Ending).decode
_time, _order = attrgetter("time"), attrgetter("time", "user_id", "friend_id")


class Endings:
    def __init__(self, stored: Iterable[bytes] = ()) -> None:
        self._pending = sorted(map(_decode, stored), key=_order)
        self._foretold = 0
        self._changed: dict[bytes, bytes] = {}

    def add(self, endings: list[Ending]) -> None:
        if endings:
            self._pending, self._foretold = sorted(self._pending + endings, key=_order), 0
            self._changed |= dict.fromkeys(map(_encode, endings), b"1")

    def reach(self, time: float) -> list[Ending]:
        """Remove and return those that check-ins have now come to."""
        due = self._pending[: bisect(self._pending, time, key=_time)]
        del self._pending[: len(due)]
        self._foretold = 0
        self._changed |= dict.fromkeys(map(_encode, due), b"")
        return due

    def any_untold(self, now: float) -> bool:
        return self._foretold < len(self._pending) and self._pending[self._foretold].time <= now

    def foretell(self, now: float) -> list[Ending]:
        """Some that the clock has passed on a quiet stream. They stay, since earlier check-ins may yet come."""
        start = self._foretold
        self._foretold = max(start, min(bisect(self._pending, now, key=_time), start + _FORETOLD_AT_ONCE))
        return self._pending[start : self._foretold]

    def erase(self, users: Container[str]) -> None:
        gone = {ending for ending in self._pending if ending.user_id in users or ending.friend_id in users}
        self._pending, self._foretold = [ending for ending in self._pending if ending not in gone], 0
        self._changed |= dict.fromkeys(map(_encode, gone), b"")

    def flush(self) -> Writes:
        changed, self._changed = self._changed, {}
        return {ENDINGS_TABLE: changed}
