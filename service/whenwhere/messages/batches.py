"""What one stage hands to the next. The intake cuts the stream into batches, and each shard gets its part."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from math import inf
from operator import attrgetter
from typing import TypeVar
from zlib import crc32

import msgspec

from whenwhere.messages.friend_lists import FriendList
from whenwhere.messages.inputs import CheckIn

SHARDS = 48
"""The groups that people and areas fall into. Stored state depends on this number."""
EVENTS_PER_CHECK_IN = 1 << 20


class CheckIns(msgspec.Struct):
    """A column for each field of `CheckIn`, then what the intake adds."""

    time: Sequence[float] = ()
    user_id: Sequence[str] = ()
    lat: Sequence[float] = ()
    lon: Sequence[float] = ()
    venue_id: Sequence[str] = ()
    area: Sequence[str] = ()

    order: Sequence[int] = ()
    """That of its own event in the whole batch. Those that it leads to follow."""
    place: Sequence[int] = ()
    public: Sequence[bool] = ()
    """Whether its place was public once it was made."""
    watermark: Sequence[float] = ()
    """As it arrived."""

    @classmethod
    def of(cls, rows: Sequence[CheckIn]) -> "CheckIns":
        columns = dict(zip(CheckIn._fields, zip(*rows, strict=True), strict=False))
        return cls(**columns, order=list(range(0, len(rows) * EVENTS_PER_CHECK_IN, EVENTS_PER_CHECK_IN)))

    def __len__(self) -> int:
        return len(self.time)

    def take(self, indices: Sequence[int]) -> "CheckIns":
        return CheckIns(**{name: [column[i] for i in indices] for name, column in msgspec.structs.asdict(self).items()})


class Joined(msgspec.Struct, array_like=True, tag=0, kw_only=True):
    """The person became a member of a meeting."""

    meeting_id: str
    at: float
    start: float
    meeting_place: int
    own_place: int
    """Of their own check-in, which may lie across a border from the meeting's first."""
    public: bool
    """Whether their own place is."""
    size: int
    friend_count: int
    """As of their own check-in. The stored friend lists may have run ahead, and the time forecast must not."""
    present: list[str]
    hotspots: bytes
    reached: float
    """As in `Batch`."""


class Accompanied(msgspec.Struct, array_like=True, tag=1):
    """A friend joined a meeting that the person is in."""

    meeting_id: str
    friend: str


class FriendLost(msgspec.Struct, array_like=True, tag=2):
    """A friendship ended, or a friend was erased."""

    friend: str
    time: float
    erased: bool = False


class Erased(msgspec.Struct, array_like=True, tag=3):
    pass


class Event(msgspec.Struct, array_like=True, gc=False):
    """From a detector to the predictor of one person."""

    order: int
    user_id: str
    what: bytes | Joined | Accompanied | FriendLost | Erased
    """Bytes are a check-in's history record."""


class Batch(msgspec.Struct, kw_only=True):
    """From the intake to one detector shard."""

    watermark: float
    """Check-ins from before it are too late to make a meeting."""
    ends_before: float = -inf
    """On a quiet stream, meetings that closed before this have ended although the watermark is earlier."""
    reached: float = -inf
    """The time of the latest check-in before this batch."""
    erased: list[str] = msgspec.field(default_factory=list)
    """People to forget before the check-ins apply."""
    check_ins: CheckIns = msgspec.field(default_factory=CheckIns)
    friend_lists: dict[str, FriendList] = msgspec.field(default_factory=dict)
    events: list[Event] = msgspec.field(default_factory=list)
    """Those of the intake's own, for one shard to pass on."""


_T = TypeVar("_T")


def in_order(parts: Iterable[list[Event]]) -> list[Event]:
    """The events of one batch, as they happened."""
    return sorted(chain.from_iterable(parts), key=attrgetter("order"))


def shard_of(key: str) -> int:
    return crc32(key.encode()) % SHARDS


def by_shard(items: Iterable[_T], keys: Iterable[str], shards: int = SHARDS) -> dict[int, list[_T]]:
    """The items, in order, by the shard of each one's key."""
    parts: defaultdict[int, list[_T]] = defaultdict(list)
    for item, checksum in zip(items, map(crc32, map(str.encode, keys)), strict=True):
        parts[checksum % shards].append(item)
    return dict(parts)
