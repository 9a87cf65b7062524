"""A person's history: one log of fixed-size records, of their check-ins and their meetings.

A check-in is appended without reading the log, so it costs the same however long the history is. Repeats
and late arrivals are put right by `tidy` when the log is read.
"""

import struct
from collections.abc import Sequence
from typing import Any, TypeAlias
from zlib import crc32

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from whenwhere.compiling import LEAN, kernel
from whenwhere.messages.inputs import Columns

RECORD = np.dtype([("place", "<i8"), ("time", "<u4"), ("detail", "<u2"), ("flags", "u1"), ("hour", "u1")])
"""For a check-in, `detail` tells it from others in the same second and `hour` is unused. For a meeting,
`time` is the person's `at`, `detail` the number of members then, and `hour` the local hour of the week
(Monday 0:00 is 0)."""

MEETING = 1
"""Flag: the record is a meeting, not a check-in."""
PUBLIC = 2
"""Flag: enough people had been to the place for it to be shown to someone who has not."""

MEETINGS_KEPT = 500

Records: TypeAlias = NDArray[np.void]
pack = struct.Struct("<qIHBB").pack

# Odd, so that the top bits of the products depend on every bit of a time and a position.
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)


def visit_records(check_ins: Columns, places: Sequence[int], public: Sequence[bool]) -> list[bytes]:
    times, _, lats, lons, venues, _ = check_ins
    records, numbers = np.zeros(len(times), RECORD), np.array([times, lats, lons], float)
    records["place"], records["time"], records["flags"] = places, numbers[0], np.array(public) * PUBLIC
    venue_sums = np.array(list(map(crc32, map(str.encode, venues))), np.uint64)
    records["detail"] = ((_MIXERS @ numbers.view(np.uint64)) >> 48) ^ venue_sums
    packed: list[bytes] = records.view(f"V{RECORD.itemsize}").tolist()
    return packed


def tidy(log: bytes | bytearray, visits_kept: int) -> Records:
    """The latest check-ins and meetings of a log, oldest first, each check-in once."""
    records = np.frombuffer(bytearray(log), RECORD)
    if not _in_order(records):
        records = records[np.lexsort(_ranks(records).T[::-1])]
    return records[_keep_latest(records, visits_kept) :]


@kernel
def visited_places(history: Records) -> NDArray[np.int64]:
    places, count = np.empty(len(history), np.int64), 0
    for record in history:
        places[count] = record["place"]
        count += not record["flags"] & MEETING
    return places[:count]


@register_jitable(**LEAN)
def _rank(record: Any) -> tuple[Any, ...]:
    """Within a second, check-ins go by place and come before meetings, which keep the order they came in."""
    visit = np.int64(not record["flags"] & MEETING)
    return np.int64(record["time"]), 1 - visit, visit * record["place"], visit * record["detail"]


@kernel
def _ranks(records: Records) -> NDArray[np.int64]:
    ranks = np.empty((len(records), 4), np.int64)
    for i in range(len(records)):
        ranks[i, 0], ranks[i, 1], ranks[i, 2], ranks[i, 3] = _rank(records[i])
    return ranks


@kernel
def _in_order(records: Records) -> bool:
    for i in range(1, len(records)):
        if records[i - 1]["time"] >= records[i]["time"] and _rank(records[i - 1]) > _rank(records[i]):
            return False
    return True


@kernel
def _keep_latest(records: Records, visits_kept: int) -> int:
    """Moves the records to keep to the end, and returns where they start."""
    start, visits, meetings = len(records), 0, 0
    for i in range(len(records) - 1, -1, -1):
        record = records[i]
        if record["flags"] & MEETING:
            meetings += 1
            keep = meetings <= MEETINGS_KEPT
        else:
            repeat = i > 0 and records[i - 1]["time"] == record["time"] and _rank(records[i - 1]) == _rank(record)
            visits += not repeat
            keep = not repeat and visits <= visits_kept
        if keep:
            start -= 1
            records[start] = record
    return start
