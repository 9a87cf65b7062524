"""Many situations side by side, as compiled code reads them, and which of each one's friends count."""

from collections.abc import Sequence
from itertools import chain, repeat
from math import hypot, nan
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np

from whenwhere.common.arrays import Floats, Records
from whenwhere.common.compiling import helper, kernel
from whenwhere.common.ragged import Ragged, bounds_of, part
from whenwhere.forecast.company.ties import NEVER_MET, shifted
from whenwhere.forecast.evidence import DAY_S, TIE, Friends, age_of
from whenwhere.forecast.history import PHONE, RECORD
from whenwhere.forecast.model import Situation
from whenwhere.forecast.routines import SLOT
from whenwhere.places.hotspots import HOTSPOT
from whenwhere.places.keys import map_around, offset_km

CASE = np.dtype(
    [(name, "i8") for name in ("place", "seq", "size", "friend_count")]
    + [(name, "f8") for name in ("at", "offset_s", "met_at", "importance", "unexplained", "gap_h")]
    + [("is_revision", "?")]
)
"""The numbers of a `Situation`. A `gap_h` of None is not a number."""
_numbers = attrgetter(
    "place", "seq", "size", "friend_count", "at", "offset_s", "met_at", "importance", "routines.unexplained"
)


class Cases(NamedTuple):
    rows: Records
    histories: Ragged
    hotspots: Ragged
    slots: Ragged
    labels: Ragged
    """These two are of their routines."""
    ties: Ragged
    logs: Records
    """Of all their friends, each once. The ties point into it."""

    @classmethod
    def of(cls, situations: Sequence[Situation]) -> Cases:
        rows = [(*_numbers(one), nan if one.gap_h is None else one.gap_h, one.is_revision) for one in situations]
        return cls(
            np.array(rows, CASE),
            Ragged.of([one.history for one in situations], RECORD),
            Ragged.of([one.hotspots for one in situations], HOTSPOT),
            Ragged.of([one.routines.slots for one in situations], SLOT),
            Ragged.of([one.routines.labels for one in situations], np.int8),
            *_ties_and_logs(situations),
        )


def _ties_and_logs(situations: Sequence[Situation]) -> tuple[Ragged, Records]:
    logs = list(chain.from_iterable([one.friends.logs for one in situations]))
    distinct = dict(zip(identities := list(map(id, logs)), logs, strict=True))
    starts = dict(zip(distinct, bounds_of(list(distinct.values())).tolist(), strict=False))
    start = np.fromiter(map(starts.__getitem__, identities), np.int64, len(logs))
    sizes = np.fromiter(chain.from_iterable([one.friends.sizes for one in situations]), np.int64, len(logs))
    known = list(
        chain.from_iterable([map(one.companions.get, one.friends.ids, repeat(NEVER_MET)) for one in situations])
    )
    ties = np.zeros(len(logs), TIE)
    ties["start"], ties["end"] = start // RECORD.itemsize, (start + sizes) // RECORD.itemsize
    for field in "standing", "last_seq", "shared":
        ties[field] = np.fromiter(map(attrgetter(field), known), TIE[field], len(logs))
    joined = np.frombuffer(bytearray().join(distinct.values()), RECORD)
    return Ragged(ties, bounds_of([one.friends.ids for one in situations])), joined


@kernel
def friends_of(cases: Cases, number: int, count: int, records_each: int) -> Friends:
    """The first `count` of those already met, then the others who were last seen nearest and latest, and any who is
    named. Of their latest records from before that second, it gives those that may count in a friend's forecast.
    """
    case, ties, logs = cases.rows[number], part(cases.ties, number), cases.logs
    at, around, remoteness = int(case["at"]), map_around(case["place"]), np.empty(len(ties))
    for i, tie in enumerate(ties):
        # Another shard may be further through the stream.
        while tie["end"] > tie["start"] and logs[tie["end"] - 1]["time"] >= at:
            tie["end"] -= 1
        tie["start"] = max(tie["start"], tie["end"] - records_each)
        remoteness[i] = 0 if tie["last_seq"] or len(ties) <= count else _remoteness(logs, tie, around, at)
    chosen, taken, size = np.empty(len(ties), TIE), 0, 0
    for i, tie in enumerate(ties):
        if tie["is_named"] or len(ties) <= count or _rank(remoteness, i) < count:
            chosen[taken] = tie
            chosen[taken]["number"], chosen[taken]["shared"] = i, shifted(tie["shared"], tie["last_seq"], case["seq"])
            taken, size = taken + 1, size + tie["end"] - tie["start"]
    records, size = np.empty(size, RECORD), 0
    for tie in chosen[:taken]:
        start = size
        for record in logs[tie["start"] : tie["end"]]:
            records[size] = record
            size += not record["flags"] & PHONE
        tie["start"], tie["end"] = start, size
    return Friends(records[:size], chosen[:taken])


@helper
def _remoteness(logs: Records, tie: Any, around: tuple[float, float, float], at: int) -> float:
    for i in range(tie["end"] - 1, tie["start"] - 1, -1):
        if not logs[i]["flags"] & PHONE:
            return float((1 + age_of(logs[i], at) / DAY_S) * (10 + hypot(*offset_km(around, logs[i]["place"]))))
    return np.inf


@helper
def _rank(values: Floats, i: int) -> int:
    """How many come before it in a stable sort."""
    rank = 0
    for other in range(len(values)):
        rank += values[other] < values[i] or (values[other] == values[i] and other < i)
    return rank
