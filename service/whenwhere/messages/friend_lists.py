"""A person's friend list, in the one form in which it is stored, sent between stages and read."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from math import inf
from typing import NamedTuple

import msgspec
import numpy as np
from numba.extending import register_jitable

from whenwhere.common.arrays import Ints, Records
from whenwhere.common.compiling import LEAN
from whenwhere.common.ids import END_OF_ID, Text, pack_ids, unpack_ids
from whenwhere.common.table import Reader, Table, Writes

SPAN = np.dtype([("start", "<f8"), ("end", "<f8")])
ALWAYS = -inf, inf
_UNDATED = -1


class FriendList(msgspec.Struct, array_like=True, frozen=True, gc=False):
    """An entry for each span of time through which someone is a friend.

    >>> friends = FriendList.of({"cy": [(10, 20), (30, inf)], "bo": [ALWAYS]})
    >>> friends.at(10), friends.at(20)
    (['bo', 'cy'], ['bo'])
    """

    ids: bytes = b""
    """Packed."""
    spans: bytes = b""
    """A `SPAN` for each id, or nothing if all are `ALWAYS`."""

    @classmethod
    def of(cls, spans_by_friend: Mapping[str, Sequence[tuple[float, float]]]) -> "FriendList":
        ids = pack_ids(friend for friend, own in spans_by_friend.items() for _ in own)
        spans = [span for own in spans_by_friend.values() for span in own]
        return cls(ids, b"" if spans.count(ALWAYS) == len(spans) else np.array(spans, SPAN).tobytes())

    @classmethod
    def joined(cls, parts: Sequence["FriendList"]) -> "FriendList":
        always = np.array(ALWAYS, SPAN).tobytes() * any(part.spans for part in parts)
        spans = (part.spans or always * part.ids.count(END_OF_ID) for part in parts)
        return cls(b"".join(part.ids for part in parts), b"".join(spans))

    def encoded(self) -> bytes:
        return msgspec.msgpack.encode(self) if self.ids else b""

    def at(self, time: float) -> list[str]:
        """Sorted."""
        if not self.spans:
            return sorted(unpack_ids(self.ids))
        spans = np.frombuffer(self.spans, SPAN)
        return sorted(compress(unpack_ids(self.ids), ((spans["start"] <= time) & (time < spans["end"])).tolist()))


_decode = msgspec.msgpack.Decoder(FriendList | int).decode
_decode_page = msgspec.msgpack.Decoder(FriendList).decode
_NOBODY = FriendList()


def page_key(user: str, number: int) -> str:
    return f"{number} {user}"


class FriendLists:
    """Everyone's, as stored. A long one is kept in pages, and its head is then their number."""

    def __init__(self, read: Reader) -> None:
        self.heads: Table[str] = Table("friends", read)
        self.pages: Table[str] = Table("friend-pages", read)

    def __getitem__(self, user: str) -> FriendList:
        head: FriendList | int = _decode(stored) if (stored := self.heads[user]) else _NOBODY
        if isinstance(head, FriendList):
            return head
        self.pages.load(keys := [page_key(user, number) for number in range(head)])
        return FriendList.joined([_decode_page(page) for page in map(self.pages.__getitem__, keys) if page])

    def of(self, users: Iterable[str]) -> dict[str, FriendList]:
        self.heads.load(distinct := dict.fromkeys(users))
        return {user: self[user] for user in distinct}

    def flush(self) -> Writes:
        return self.heads.flush() | self.pages.flush()


class JoinedLists(NamedTuple):
    """The friend list of each check-in's person, end to end for compiled code. Each person's stands once."""

    ids: Text
    spans: Records
    id_starts: Ints
    id_ends: Ints
    span_starts: Ints
    entries: Ints

    @classmethod
    def of(cls, lists: Mapping[str, FriendList], users: Iterable[str]) -> "JoinedLists":
        ids, spans = [one.ids for one in lists.values()], [one.spans for one in lists.values()]
        numbers = np.fromiter(map(dict(zip(lists, range(len(lists)), strict=True)).__getitem__, users), np.int64)
        id_bounds, span_bounds = np.cumsum([0, *map(len, ids)]), np.cumsum([0, *map(len, spans)]) // SPAN.itemsize
        span_starts = np.where(np.diff(span_bounds), span_bounds[:-1], _UNDATED)
        entries = np.array([packed.count(END_OF_ID) for packed in ids], np.int64)
        joined = np.frombuffer(b"".join(ids), np.uint8), np.frombuffer(b"".join(spans), SPAN)
        return cls(*joined, id_bounds[numbers], id_bounds[numbers + 1], span_starts[numbers], entries[numbers])


@register_jitable(**LEAN)
def holds_at(lists: JoinedLists, check_in: int, entry: int, time: float) -> bool:
    """Whether an entry of one check-in's friend list holds at that time."""
    if lists.span_starts[check_in] == _UNDATED:
        return True
    span = lists.spans[lists.span_starts[check_in] + entry]
    return bool(span["start"] <= time < span["end"])


@register_jitable(**LEAN)
def count_at(lists: JoinedLists, check_in: int, time: float) -> int:
    count: int = lists.entries[check_in]
    for entry in range(count * (lists.span_starts[check_in] != _UNDATED)):
        count -= not holds_at(lists, check_in, entry, time)
    return count
