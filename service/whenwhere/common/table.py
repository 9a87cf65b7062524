"""A keyed table of bytes with a bounded cache in front of wherever it is stored."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import filterfalse
from typing import Any

type Reader = Callable[[str, Sequence[Any]], Sequence[bytes | None]]
"""Gives the stored values of some keys of a named table."""

type Writes = dict[str, Mapping[Any, bytes]]
"""New values by table and key. An empty value deletes its key."""


def nothing_stored(table: str, keys: Sequence[Any]) -> list[None]:
    """The reader for a replay, whose tables live in the cache alone."""
    return [None] * len(keys)


class Table[K: (str, int)](dict[K, bytes]):
    """An absent key reads as empty. `load` saves a trip to the store for each key that is read later."""

    def __init__(self, name: str, read: Reader, capacity: float = 200_000) -> None:
        self.name = name
        self._read = read
        self._capacity = capacity
        self._changed: dict[K, bytes] = {}

    def __missing__(self, key: K) -> bytes:
        self.load([key])
        return self[key]

    def load(self, keys: Iterable[K]) -> None:
        if missing := list(filterfalse(self.__contains__, set(keys))):
            self.update(zip(missing, [value or b"" for value in self._read(self.name, missing)], strict=True))

    def put(self, key: K, value: bytes) -> None:
        self[key] = self._changed[key] = value

    def put_all(self, values: Mapping[K, bytes]) -> None:
        self.update(values)
        self._changed.update(values)

    def flush(self) -> Writes:
        """Hand over the changes, which must be stored before the table is next read."""
        changed, self._changed = self._changed, {}
        if len(self) > self._capacity:
            self.clear()
        return {self.name: changed}
