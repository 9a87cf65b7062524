"""Stays that only a late upload can still meet. They wait in the store, in pages by person, and take no memory."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from math import inf
from typing import NamedTuple
from zlib import crc32

import msgspec
import numpy as np

from whenwhere.common.table import Reader, Table, Writes
from whenwhere.detector.stays import STAY, StayBlock

PAST_TABLE, SEGMENTS_TABLE = "past", "past-segments"
_STAYS_A_PAGE = 64
_encode = msgspec.msgpack.encode
_decode_page = msgspec.msgpack.Decoder(StayBlock).decode


class _Segment(NamedTuple):
    """The stays that were put away together."""

    latest: float
    pages: int


class Past:
    def __init__(self, read: Reader, segments: Mapping[bytes, bytes]) -> None:
        self._pages: Table[str] = Table(PAST_TABLE, read, capacity=0)
        self._segments = {int(key): msgspec.msgpack.decode(one, type=_Segment) for key, one in segments.items()}
        self._changed: dict[int, bytes] = {}

    def put(self, block: StayBlock) -> None:
        if block.users:
            rows, number = np.frombuffer(block.rows, STAY), max(self._segments, default=0) + 1
            latest = float(np.maximum(rows["seen"], rows["met_until"]).max())
            self._segments[number] = segment = _Segment(latest, len(rows) // _STAYS_A_PAGE + 1)
            self._changed[number], pages = _encode(segment), _checksums(block.users) % segment.pages
            order = pages.argsort(kind="stable")
            parts = block.take(order).split(pages[order].searchsorted(np.arange(segment.pages + 1)).tolist())
            self._pages.put_all({f"{number} {page}": _encode(part) for page, part in enumerate(parts) if part.users})

    def take(self, users: Collection[str], since: float = -inf) -> list[StayBlock]:
        """Remove and return these people's: all that went on until `since`, and maybe others."""
        taken = []
        for key, page, own in self._search(users, since):
            taken.append(page.take(np.flatnonzero(own)))
            self._pages.put(key, b"" if all(own) else _encode(page.take(np.flatnonzero(np.logical_not(own)))))
        return taken

    def expire(self, before: float) -> None:
        for number in [number for number, segment in self._segments.items() if segment.latest < before]:
            self._pages.put_all({f"{number} {page}": b"" for page in range(self._segments.pop(number).pages)})
            self._changed[number] = b""

    def flush(self) -> Writes:
        changed, self._changed = self._changed, {}
        return self._pages.flush() | {SEGMENTS_TABLE: changed}

    def _search(self, users: Collection[str], since: float) -> Iterator[tuple[str, StayBlock, list[bool]]]:
        sums, segments = _checksums(list(users)), sorted(self._segments.items())
        keys = [
            f"{n} {page}" for n, one in segments if one.latest >= since for page in np.unique(sums % one.pages).tolist()
        ]
        self._pages.load(keys)
        for key in keys:
            page = _decode_page(stored) if (stored := self._pages[key]) else StayBlock()
            if any(own := list(map(users.__contains__, page.users))):
                yield key, page, own


def _checksums(users: Sequence[str]) -> np.ndarray:
    return np.fromiter(map(crc32, map(str.encode, users)), np.int64, len(users))
