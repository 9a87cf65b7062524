"""What one stage hands to the next. The intake cuts the stream into numbered rounds; a parcel is the part
of a round for one partition."""

from collections.abc import Iterable, Sequence
from itertools import chain
from math import inf
from operator import itemgetter
from typing import TypeAlias, TypeVar
from zlib import crc32

import msgspec

from whenwhere.messages.inputs import Columns


class AreaParcel(msgspec.Struct, array_like=True):
    """From the intake to a detector partition. Check-ins before a horizon are too late to make a meeting."""

    horizon: float
    reached: float = -inf
    """The time of the latest check-in before the round."""
    check_ins: Columns = ((), (), (), (), (), ())
    positions: Sequence[int] = ()
    """Of each check-in within the round."""
    places: Sequence[int] = ()
    public: Sequence[bool] = ()
    """Whether each one's place was public once it was made."""
    horizons: Sequence[float] = ()
    """As each one arrived."""
    circles: dict[str, bytes] = msgspec.field(default_factory=dict)
    erased: list[str] = msgspec.field(default_factory=list)
    """People to forget before the check-ins apply."""
    news: "list[tuple[int, str, Erased | FriendLost]]" = msgspec.field(default_factory=list)
    """Events for one partition to pass on, each with the position of the check-in that it comes before."""


class Joined(msgspec.Struct, array_like=True, tag=0):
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
    present: list[str]
    hotspots: bytes
    reached: float
    """As in `AreaParcel`."""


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


PersonEvent: TypeAlias = tuple[int, str, bytes | Joined | Accompanied | FriendLost | Erased]
"""Its position in the round, whose it is, and what happened. Bytes are a check-in's history record."""


_T = TypeVar("_T")


def in_order(parcels: Iterable[list[PersonEvent]]) -> list[PersonEvent]:
    """The events of one round's parcels, as they happened."""
    return sorted(chain.from_iterable(parcels), key=itemgetter(0))


def partition_of(key: str, partitions: int) -> int:
    return crc32(key.encode()) % partitions


def deal_out(items: Iterable[_T], keys: Iterable[str], partitions: int) -> dict[int, list[_T]]:
    """The items, in order, by the partition of each one's key."""
    dealt: list[list[_T]] = [[] for _ in range(partitions)]
    for item, checksum in zip(items, map(crc32, map(str.encode, keys)), strict=True):
        dealt[checksum % partitions].append(item)
    return {partition: own for partition, own in enumerate(dealt) if own}
