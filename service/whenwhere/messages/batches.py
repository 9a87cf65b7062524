"""What one stage hands to the next. The intake cuts the stream into batches, and each shard gets its part."""

from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from math import inf
from operator import attrgetter
from zlib import crc32

import msgspec

from whenwhere.messages.sightings import Sightings

SHARDS = 48
"""The groups that people and areas fall into. Stored state depends on this number."""
EVENTS_PER_SIGHTING = 1 << 20
EVENTS_PER_CHECK_IN = 8 * EVENTS_PER_SIGHTING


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
    is_trial: bool = False
    phone: bool = False
    """Whether only their phone says that they were there."""
    is_late: bool = False
    """Whether a late upload or a phone's next fix showed it, so that it may lie before their latest."""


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


class Retracted(msgspec.Struct, array_like=True, tag=4):
    """What was taken for a check-in was the start of a run of fixes."""

    time: float


class Event(msgspec.Struct, array_like=True, gc=False):
    """From a detector to the predictor of one person."""

    order: int
    user_id: str
    what: bytes | Joined | Accompanied | FriendLost | Erased | Retracted
    """Bytes are a check-in's history record."""
    reached: float = -inf
    """The time of the latest record so far, whoever's it was."""


class Moment(msgspec.Struct, array_like=True, frozen=True):
    """Where the stream stands at the end of a batch."""

    epoch: int = 0
    reached: float = -inf
    now: float = -inf
    """The clock's time, if the stream has gone quiet."""


class Batch(msgspec.Struct, kw_only=True):
    """From the intake to one detector shard."""

    watermark: float
    """Meetings that closed before it have ended."""
    ends_before: float = -inf
    """On a quiet stream, meetings that closed before this have ended although the watermark is earlier."""
    erased: list[str] = msgspec.field(default_factory=list)
    """People to forget before the check-ins apply."""
    sightings: Sightings = msgspec.field(default_factory=Sightings)
    events: list[Event] = msgspec.field(default_factory=list)
    """Those of the intake's own, for one shard to pass on."""


def in_order(parts: Iterable[list[Event]]) -> list[Event]:
    """The events of one batch, as they happened."""
    return sorted(chain.from_iterable(parts), key=attrgetter("order"))


def shard_of(key: str) -> int:
    return crc32(key.encode()) % SHARDS


def by_shard[T](items: Iterable[T], keys: Iterable[str], shards: int = SHARDS) -> dict[int, list[T]]:
    """The items, in order, by the shard of each one's key."""
    parts: defaultdict[int, list[T]] = defaultdict(list)
    for item, checksum in zip(items, map(crc32, map(str.encode, keys)), strict=True):
        parts[checksum % shards].append(item)
    return dict(parts)


def by_area(sightings: Sightings, shards: int = SHARDS) -> dict[int, Sightings]:
    if len(homes := {shard_of(area) % shards for area in set(sightings.area)}) == 1:
        return dict.fromkeys(homes, sightings)
    return {
        shard: sightings.take(own) for shard, own in by_shard(range(len(sightings)), sightings.area, shards).items()
    }
