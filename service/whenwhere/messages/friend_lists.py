"""A person's friend list, in the one form in which it is stored, sent between stages and read.

It has an entry for each span of time through which someone is a friend. Its bytes are a header, then a `SPAN` for
each entry unless all are `ALWAYS`, then the packed ids, then padding. Compiled code reads them as they lie.
"""

from collections.abc import Mapping, Sequence
from itertools import compress
from math import inf
from struct import Struct
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Floats, Ints
from whenwhere.common.compiling import helper
from whenwhere.common.ids import END_OF_ID, Text, numbered, pack_ids, unpack_ids
from whenwhere.common.table import Reader, Table, Writes

type FriendList = bytes
"""Empty for someone with no friend."""
SPAN = np.dtype([("start", "<f8"), ("end", "<f8")])
ALWAYS = -inf, inf
_HEADER = Struct("<II")
"""The number of entries, then the size in bytes, plus one if there are spans."""
_PAGES = Struct("<I")
_NOBODY = _HEADER.pack(0, _HEADER.size)


def friend_list(spans_by_friend: Mapping[str, Sequence[tuple[float, float]]]) -> FriendList:
    """
    >>> friends = friend_list({"cy": [(10, 20), (30, inf)], "bo": [ALWAYS]})
    >>> friends_at(friends, 10), friends_at(friends, 20)
    (['bo', 'cy'], ['bo'])
    """
    ids = pack_ids(friend for friend, own in spans_by_friend.items() for _ in own)
    spans = [span for own in spans_by_friend.values() for span in own]
    return _assembled(b"" if spans.count(ALWAYS) == len(spans) else np.array(spans, SPAN).tobytes(), ids)


def lasting_list(friends: list[str]) -> FriendList:
    """Of those who are friends `ALWAYS`."""
    return _assembled(b"", pack_ids(friends))


def paged_list(pages: int) -> bytes:
    """What stands for a list that is kept in pages."""
    return _PAGES.pack(pages)


def friends_at(lists: bytes, time: float, start: int = 0) -> list[str]:
    """Sorted, from the list that begins at `start`."""
    stored, ids = _parts(lists or _NOBODY, start)
    if not stored:
        return sorted(unpack_ids(ids))
    spans = np.frombuffer(stored, SPAN)
    return sorted(compress(unpack_ids(ids), ((spans["start"] <= time) & (time < spans["end"])).tolist()))


def ever_friends(lists: bytes, start: int) -> list[str]:
    return unpack_ids(_parts(lists, start)[1])


def list_at(lists: bytes, start: int) -> FriendList:
    return lists[start : start + (_HEADER.unpack_from(lists, start)[1] & ~1)]


def _assembled(spans: bytes, ids: bytes) -> FriendList:
    size = _HEADER.size + len(spans) + len(ids) + -len(ids) % 8
    return (_HEADER.pack(ids.count(END_OF_ID), size + bool(spans)) + spans + ids).ljust(size, b"\0") if ids else b""


def _parts(lists: bytes, start: int) -> tuple[bytes, bytes]:
    entries, size = _HEADER.unpack_from(lists, start)
    middle = start + _HEADER.size + size % 2 * entries * SPAN.itemsize
    return lists[start + _HEADER.size : middle], lists[middle : start + (size & ~1)].rstrip(b"\0")


def page_key(user: str, number: int) -> str:
    return f"{number} {user}"


class FriendLists:
    """Everyone's, as stored. A long one is kept in pages, and its head is then their number."""

    def __init__(self, read: Reader) -> None:
        self.heads: Table[str] = Table("friends", read)
        self.pages: Table[str] = Table("friend-pages", read)

    def __getitem__(self, user: str) -> FriendList:
        if len(head := self.heads[user]) != _PAGES.size:
            return head
        self.pages.load(keys := [page_key(user, number) for number in range(*_PAGES.unpack(head))])
        parts = [_parts(page, 0) for page in map(self.pages.__getitem__, keys) if page]
        always = np.array(ALWAYS, SPAN).tobytes() * any(spans for spans, _ in parts)
        spans = (own or always * ids.count(END_OF_ID) for own, ids in parts)
        return _assembled(b"".join(spans), b"".join(ids for _, ids in parts))

    def joined(self, users: Sequence[str]) -> tuple[bytes, Ints]:
        """Their lists end to end, each person's once, and where each of `users` has theirs."""
        distinct, numbers = numbered(users)
        self.heads.load(distinct)
        lists = list(map(self.heads.__getitem__, distinct))
        for paged in np.flatnonzero(np.fromiter(map(len, lists), np.int64, len(lists)) == _PAGES.size).tolist():
            lists[paged] = self[distinct[paged]]
        whole, starts = end_to_end(lists)
        return whole, starts[numbers]

    def flush(self) -> Writes:
        return self.heads.flush() | self.pages.flush()


def end_to_end(lists: Sequence[FriendList]) -> tuple[bytes, Ints]:
    sizes = np.fromiter(map(len, lists), np.int64, len(lists))
    return b"".join([_NOBODY, *lists]), np.where(sizes, sizes.cumsum() - sizes + len(_NOBODY), 0)


class JoinedLists(NamedTuple):
    """Lists that lie end to end, seen three ways for compiled code."""

    text: Text
    words: NDArray[np.int32]
    times: Floats

    @classmethod
    def of(cls, lists: bytes) -> JoinedLists:
        return cls(np.frombuffer(lists, np.uint8), np.frombuffer(lists, np.int32), np.frombuffer(lists, np.float64))


@helper
def entries_at(lists: JoinedLists, start: int) -> tuple[int, int]:
    """How many there are in the list that begins at `start`, and where their ids begin."""
    entries = int(lists.words[start // 4])
    return entries, start + 8 + 16 * entries * int(lists.words[start // 4 + 1] & 1)


@helper
def holds_at(lists: JoinedLists, start: int, entry: int, time: float) -> bool:
    if not lists.words[start // 4 + 1] & 1:
        return True
    return bool(lists.times[start // 8 + 1 + 2 * entry] <= time < lists.times[start // 8 + 2 + 2 * entry])


@helper
def count_at(lists: JoinedLists, start: int, time: float) -> int:
    count = int(lists.words[start // 4])
    for entry in range(count * int(lists.words[start // 4 + 1] & 1)):
        count -= not holds_at(lists, start, entry, time)
    return count
