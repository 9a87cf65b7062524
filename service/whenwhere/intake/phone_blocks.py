"""Phones' states as they are stored: a log of blocks, since a field for each fix would be most of Redis's work.

A person's latest block has their state. A block goes once most of it is outdated, and the rest is written again.
"""

from collections.abc import Iterable, Iterator
from itertools import count

import msgspec
import numpy as np
from cramjam import zstd
from numpy.typing import NDArray

from whenwhere.common.arrays import Flags, Ints
from whenwhere.intake.tracking import PHONE

STATE = f"V{PHONE.itemsize}"
States = NDArray[np.void]
_MOST_ROWS = 1024
_ROWS_FOR_EACH_CURRENT = 3
_decode = msgspec.msgpack.Decoder(tuple[list[str], bytes]).decode


def pack(users: list[str], states: States) -> bytes:
    return msgspec.msgpack.encode((users, bytes(zstd.compress(states.tobytes(), level=-1))))


def unpack(block: bytes) -> tuple[list[str], States]:
    users, states = _decode(block)
    return users, np.frombuffer(bytes(zstd.decompress(states)), STATE)


class Blocks:
    """Which block has which phone. A phone is known by its slot."""

    def __init__(self) -> None:
        self._slots: dict[int, Ints] = {}
        self._current: dict[int, int] = {}
        """How many of each block's rows are."""
        self._homes = np.zeros(0, np.int64)
        """The latest block of each slot, or zero."""
        self._doomed: set[int] = set()
        self._last = 0

    def add(self, number: int, slots: Ints) -> None:
        self._leave(slots)
        self._homes[slots], self._slots[number], self._current[number], self._last = number, slots, len(slots), number

    def purge(self, is_gone: Flags) -> None:
        """No row of these slots may stay, however outdated."""
        for number, slots in self._slots.items():
            if (gone := is_gone[slots]).any():
                self._doomed.add(number)
                self._homes[slots[gone]], self._slots[number] = 0, slots[~gone]

    def close_ranks(self, is_kept: Flags) -> None:
        """The others have been purged."""
        renumbered = np.cumsum(is_kept) - 1
        self._slots = {number: renumbered[slots] for number, slots in self._slots.items()}
        self._homes = self._homes[: len(is_kept)][is_kept[: len(self._homes)]]

    def rewrite(self, changed: Ints) -> tuple[list[int], dict[int, Ints]]:
        """The blocks to delete, and the slots of those to write."""
        self._leave(changed)
        doomed, self._doomed = sorted(self._doomed), set()
        left = [(slots := self._slots.pop(number))[self._homes[slots] == number] for number in doomed]
        for number in doomed:
            del self._current[number]
        self._homes[moved := np.concatenate([changed[:0], *left])] = 0
        # Idle phones get blocks of their own, which then last.
        new = dict(zip(count(self._last + 1), _cut([moved, changed])))
        for number, slots in new.items():
            self.add(number, slots)
        return doomed, new

    def _leave(self, slots: Ints) -> None:
        if (size := int(slots.max(initial=-1)) + 1) > len(self._homes):
            self._homes = np.pad(self._homes, (0, size * 5 // 4 - len(self._homes)))
        homes, self._homes[slots] = self._homes[slots], 0
        numbers, counts = np.unique(homes[homes > 0], return_counts=True)
        for number, outdated in zip(numbers.tolist(), counts.tolist(), strict=True):
            self._current[number] -= outdated
            if self._current[number] * _ROWS_FOR_EACH_CURRENT < len(self._slots[number]):
                self._doomed.add(number)


def _cut(groups: Iterable[Ints]) -> Iterator[Ints]:
    return (slots[start : start + _MOST_ROWS].copy() for slots in groups for start in range(0, len(slots), _MOST_ROWS))
