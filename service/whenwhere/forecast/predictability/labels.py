"""Names each place, pair and triple of visits by where it first occurs, so that tables are plain arrays."""

import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Ints
from whenwhere.common.compiling import kernel

type Labels = NDArray[np.uint32]
"""For each position, the first position that holds the same thing. Unsigned, as numba then indexes faster."""


@kernel
def table_bits(entries: int) -> int:
    """The size of a hash table that stays under a quarter full, as a power of two."""
    bits = 4
    while 1 << bits < 4 * entries:
        bits += 1
    return bits


@kernel
def home_slot(key: int, bits: int) -> np.uint64:
    """Fibonacci hashing."""
    return np.uint64(key) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(64 - bits)


@kernel
def next_slot(slot: np.uint64, bits: int) -> np.uint64:
    return (slot + np.uint64(1)) & np.uint64((1 << bits) - 1)


@kernel
def label(keys: Ints) -> Labels:
    """
    >>> label(np.array([70, 50, 70, 90, 50])).tolist()
    [0, 1, 0, 3, 1]
    """
    bits, count = table_bits(len(keys)), np.uint32(len(keys))
    table = np.full(1 << bits, count, np.uint32)
    labels = np.empty(len(keys), np.uint32)
    for i, key in enumerate(keys):
        slot = home_slot(key, bits)
        # An empty slot reads as this very position, so new and known keys take the same branch.
        first = min(table[slot], np.uint32(i))
        while keys[first] != key:
            slot = next_slot(slot, bits)
            first = min(table[slot], np.uint32(i))
        table[slot] = labels[i] = first
    return labels


@kernel
def lengthen(runs: Labels, visits: Labels, length: int) -> Labels:
    """Labels of the runs of `length` + 1 visits, from those of the runs of `length`."""
    keys = np.empty(len(runs) - 1, np.int64)
    following = visits[length:]
    for i in range(len(keys)):
        keys[i] = np.int64(runs[i]) * len(visits) + np.int64(following[i])
    labels: Labels = label(keys)
    return labels
