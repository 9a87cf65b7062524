"""What one stage hands to the next. The intake cuts the stream into numbered rounds; a parcel is the part
of a round for one partition."""

from typing import TypeAlias
from zlib import crc32

import msgspec

Arrival: TypeAlias = tuple[int, float, str, float, float, str, str, int, float]
"""A check-in's position in its round, its six fields, its venue's key or zero, and the horizon: the time
before which check-ins were then too late to make a meeting."""


class AreaParcel(msgspec.Struct, array_like=True):
    """From the intake to a detector partition."""

    horizon: float
    arrivals: list[Arrival] = msgspec.field(default_factory=list)
    circles: dict[str, bytes] = msgspec.field(default_factory=dict)
    erased: dict[str, list[str]] = msgspec.field(default_factory=dict)
    """People to forget before the arrivals apply, with their friends for one partition to pass it on to."""


class Joined(msgspec.Struct, array_like=True, tag=0):
    """The person became a member of a meeting."""

    meeting_id: str
    at: float
    start: float
    place: int
    public: bool
    size: int
    present: list[str]
    hotspots: bytes


class Accompanied(msgspec.Struct, array_like=True, tag=1):
    """A friend joined a meeting that the person is in."""

    meeting_id: str
    friend: str
    at: float


class FriendErased(msgspec.Struct, array_like=True, tag=2):
    friend: str


class Erased(msgspec.Struct, array_like=True, tag=3):
    pass


PersonEvent: TypeAlias = tuple[int, str, bytes | Joined | Accompanied | FriendErased | Erased]
"""Its position in the round, whose it is, and what happened. Bytes are a check-in's history record."""


def partition_of(key: str, partitions: int) -> int:
    return crc32(key.encode()) % partitions
