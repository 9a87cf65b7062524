"""A person's history: one log of fixed-size records, of their check-ins and their meetings.

A check-in is appended without reading the log, so it costs the same however long the history is. Repeats
and late arrivals are put right by `tidy` when the log is read.
"""

from struct import Struct
from typing import Any

import numpy as np

from whenwhere.common.arrays import Flags, Ints, Records
from whenwhere.common.compiling import helper, kernel
from whenwhere.common.ragged import Ragged, part
from whenwhere.messages.sightings import CHECKED_IN, RUN_GAP_S

RECORD = np.dtype([("place", "<i8"), ("time", "<u4"), ("detail", "<u2"), ("flags", "u1"), ("hour", "u1")])
"""For a check-in, `detail` tells it from others in the same second and `hour` is its place's `fame_of`. For a meeting,
`time` is the person's `at`, `detail` the number of members then, and `hour` the local hour of the week
(Monday 0:00 is 0)."""

MEETING = 1
"""Flag: the record is a meeting, not a check-in."""
PUBLIC = 2
"""Flag: enough people had been to the place for it to be shown to someone who has not."""

PHONE = 4
"""Flag: only the person's phone said that they were there, so it counts in no forecast but their own."""
MEETINGS_KEPT = 500
_PLACE_AND_TIME = Struct("<qI")
_MEETING = Struct("<qIHBB")
# Odd, so that the top bits of the products depend on every bit of a time and a position.
_MIXERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0xD6E8FEB86659FD93], np.uint64)


def meeting_record(place: int, at: float, size: int, public: bool, hour: int, phone: bool = False) -> bytes:
    return _MEETING.pack(place, int(at), size, MEETING | PUBLIC * public | PHONE * phone, hour)


def place_and_time(record: bytes) -> tuple[int, int]:
    place, time = _PLACE_AND_TIME.unpack_from(record)
    return place, time


def visit_records(sightings: Records) -> list[bytes]:
    records, numbers = np.zeros(len(sightings), RECORD), np.array([sightings[name] for name in ("first", "lat", "lon")])
    records["place"], records["time"] = sightings["place"], sightings["first"]
    records["hour"] = sightings["fame"]
    records["flags"] = (sightings["fame"] > 0) * PUBLIC | (sightings["kind"] != CHECKED_IN) * PHONE
    records["detail"] = ((_MIXERS @ numbers.view(np.uint64)) >> 48) ^ sightings["venue_sum"]
    packed: list[bytes] = records.view(f"V{RECORD.itemsize}").tolist()
    return packed


def without_check_in(history: Records, time: float) -> bytearray:
    """The meetings that it led to stay, as ones that only a phone reported."""
    records = history.copy()
    return bytearray(records[: _retract(records, int(time))].tobytes())


@kernel
def _retract(records: Records, second: int) -> int:
    """Returns how many are left, which it moves to the start."""
    for said in records:
        if said["time"] == second and not said["flags"] & (MEETING | PHONE):
            for record in records:
                is_there = record["place"] == said["place"] and second <= record["time"] <= second + 2 * RUN_GAP_S
                record["flags"] |= PHONE * (is_there and record["flags"] & MEETING)
    kept = 0
    for record in records:
        records[kept] = record
        kept += record["time"] != second or record["flags"] & (MEETING | PHONE) != 0
    return kept


def tidy(log: bytes | bytearray, visits_kept: int) -> Records:
    """The latest check-ins and meetings of a log, oldest first, each check-in once."""
    records = np.frombuffer(bytearray(log), RECORD)
    if (start := _keep_latest(records, visits_kept)) < 0:
        start = _keep_latest(records := _sorted(records), visits_kept)
    return records[start:]


def tidy_visits(logs: Ragged, visits_kept: int) -> Ragged:
    """The check-ins that `tidy` would give of each log. It uses them up."""
    for number in np.flatnonzero(_are_unsorted(logs)).tolist():
        part(logs, number)[:] = _sorted(part(logs, number))
    count = _keep_latest_visits(logs, visits_kept, bounds := np.zeros_like(logs.bounds))
    return Ragged(logs.items[:count], bounds)


def _sorted(records: Records) -> Records:
    return records[np.lexsort(_ranks(records).T[::-1])]


@kernel
def _are_unsorted(logs: Ragged) -> Flags:
    found = np.empty(len(logs.bounds) - 1, np.bool_)
    for number in range(len(found)):
        found[number] = not _in_order(part(logs, number))
    return found


@kernel
def _keep_latest_visits(logs: Ragged, visits_kept: int, bounds: Ints) -> int:
    count = 0
    for number in range(len(bounds) - 1):
        log = part(logs, number)
        for record in log[_keep_latest(log, visits_kept) :]:
            logs.items[count] = record
            count += not logs.items[count]["flags"] & MEETING
        bounds[number + 1] = count
    return count


@kernel(nogil=True)
def visits_of(histories: Ragged) -> Ragged:
    """The places of each one's check-ins."""
    places, bounds, count = np.empty(len(histories.items), np.int64), np.zeros(len(histories.bounds), np.int64), 0
    for number in range(len(bounds) - 1):
        for record in part(histories, number):
            places[count] = record["place"]
            count += not record["flags"] & MEETING
        bounds[number + 1] = count
    return Ragged(places[:count], bounds)


def visited_places(history: Records) -> Ints:
    places: Ints = visits_of(Ragged.of([history], RECORD)).items
    return places


@kernel
def has_been_to(history: Records, place: int) -> bool:
    been = False
    for record in history:
        been |= record["place"] == place
    return been


@kernel
def latest_size(history: Records) -> int:
    """Of their latest meeting, or zero."""
    for i in range(len(history) - 1, -1, -1):
        if history[i]["flags"] & MEETING:
            return max(int(history[i]["detail"]), 1)
    return 0


@helper
def _rank(record: Any) -> tuple[Any, ...]:
    """Within a second, check-ins go by place and come before meetings, which keep the order they came in."""
    visit = np.int64(not record["flags"] & MEETING)
    return np.int64(record["time"]), 1 - visit, visit * record["place"], visit * record["detail"]


@kernel
def _ranks(records: Records) -> Ints:
    ranks = np.empty((len(records), 4), np.int64)
    for i in range(len(records)):
        ranks[i, 0], ranks[i, 1], ranks[i, 2], ranks[i, 3] = _rank(records[i])
    return ranks


@helper
def _in_order(records: Records) -> bool:
    for i in range(1, len(records)):
        if records[i - 1]["time"] >= records[i]["time"] and _rank(records[i - 1]) > _rank(records[i]):
            return False
    return True


@kernel
def _keep_latest(records: Records, visits_kept: int) -> int:
    """Moves the records to keep to the end, and returns where they start; or -1 if they are out of order."""
    if not _in_order(records):
        return -1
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
