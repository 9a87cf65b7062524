"""Lists of people's ids in a form that compiled code can read: UTF-8, each id followed by `END_OF_ID`."""

from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Ints
from whenwhere.common.compiling import helper

END_OF_ID = 0xFF
"""A byte that UTF-8 never uses."""
_END = bytes([END_OF_ID])
_ESCAPED_END = _END.decode(errors="surrogateescape")

type Text = NDArray[np.uint8]


def pack_ids(users: Iterable[str]) -> bytes:
    return _END.join([*map(str.encode, users), b""])


def unpack_ids(packed: bytes) -> list[str]:
    return packed.decode(errors="surrogateescape").split(_ESCAPED_END)[:-1]


def numbered(users: Sequence[str]) -> tuple[list[str], Ints]:
    """The distinct ones, and the position of each among those.

    >>> numbered(["bo", "ana", "bo"])
    (['bo', 'ana'], array([0, 1, 0]))
    """
    firsts: dict[str, int] = {}
    first = np.fromiter(map(firsts.setdefault, users, count()), np.int64, len(users))
    return list(firsts), (np.cumsum(first == np.arange(len(users))) - 1)[first]


def as_text(users: Iterable[str]) -> Text:
    return np.frombuffer(pack_ids(users), np.uint8)


@helper
def hash_id(text: Text, position: int, seed: int) -> tuple[int, int]:
    """Also returns where the next id starts. Stored fingerprints of visitors depend on these very numbers."""
    value = seed
    while text[position] != END_OF_ID:
        value = (value ^ text[position]) * 0x5851F42D4C957F2D
        value = (value >> 31 & 0x1FFFFFFFF ^ value) + seed
        position += 1
    return value, position + 1
