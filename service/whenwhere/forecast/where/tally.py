"""Finds the candidate places and adds up the evidence for each, in one pass over the records."""

from math import exp2

import numpy as np
from numba.extending import register_jitable

from whenwhere.common.arrays import Flags, Records
from whenwhere.common.compiling import FAST, INLINED, kernel
from whenwhere.forecast.company.ties import strength
from whenwhere.forecast.evidence import DAY_S, HOUR_S, WEEK_S, age_of, fade
from whenwhere.forecast.history import MEETING, PUBLIC
from whenwhere.forecast.where.place_table import row_of, table_size
from whenwhere.places.hotspots import HALF_LIFE_S

_OWN = ["weeks", "meetings", "streak", "crowds", "visits", "recent", "soon"]
_OF_FRIENDS = ["friend_weeks", "friend_visits", "friends_next", "friends_now"]
TALLY = np.dtype(
    [("place", np.int64), ("last_week", np.int32), ("last_friend", np.int32)]
    + [(name, np.float64) for name in (*_OWN, *_OF_FRIENDS, "weekend_visits", "heat", "busy", "public")]
)
"""Faded counts for one place. The `last_` fields let each person's week count once."""

_SLOT = np.dtype([("place", np.int64), ("row", np.int32)])
_BLANK = np.zeros(1, TALLY)
_OWN_HALF_LIFE_S = 120 * DAY_S
_FRIEND_HALF_LIFE_S = 70 * DAY_S
_STREAK_DECAY = 0.93
_OUTING_S = 4 * HOUR_S
"""Check-ins this fresh belong to the present outing, and people seldom double back."""


@kernel(**FAST)
def tally(
    history: Records,
    friends: Records,
    ties: Records,
    usable: Flags,
    hotspots: Records,
    here: int,
    at: int,
    hour: int,
) -> Records:
    """A `TALLY` row for `here`, then for each place the person has been to and each that they may be shown.

    `hour` is the local hour of the week at `at`.
    """
    most = len(history) + len(friends) + len(hotspots) + 2
    # Row 0 counts the rows in its `place`.
    slots, rows = np.zeros(table_size(most), _SLOT), np.empty(most, TALLY)
    rows[0] = _BLANK[0]
    _tally_of(here, slots, rows)
    _add_own(history, at, hour, slots, rows)
    for hotspot in hotspots:
        row, age_s = rows[_tally_of(hotspot["place"], slots, rows)], age_of(hotspot, at)
        row["heat"] = hotspot["heat"] * exp2(-age_s / HALF_LIFE_S)
        row["busy"] = fade(age_s, 10 * HOUR_S)
        row["public"] = 1
    _add_friends(friends, ties, usable, here, at, hour, slots, rows)
    return rows[1 : rows[0]["place"] + 1]


@register_jitable(**INLINED)
def _add_own(history: Records, at: int, hour: int, slots: Records, rows: Records) -> None:
    turn = 1 - _STREAK_DECAY
    for index in range(len(history) - 1, -1, -1):
        record = history[index]
        row, age_s = rows[_tally_of(record["place"], slots, rows)], age_of(record, at)
        weight, week = fade(age_s, _OWN_HALF_LIFE_S), age_s // WEEK_S + 1
        if row["last_week"] != week:
            row["last_week"] = week
            row["weeks"] += weight
        if record["flags"] & PUBLIC:
            row["public"] = 1
        if record["flags"] & MEETING:
            row["streak"] += turn
            turn *= _STREAK_DECAY
            row["crowds"] += max(record["detail"] - 2.0, 0) * fade(age_s, DAY_S)
            if age_s:
                row["meetings"] += weight / max(record["detail"] - 1, 1)
        elif age_s > _OUTING_S:
            row["visits"] += weight
            row["weekend_visits"] += weight * _on_a_weekend(age_s, hour)
            row["recent"] += fade(age_s, 3 * DAY_S)
            row["soon"] += weight * _in_coming_hours(age_s)


@register_jitable(**INLINED)
def _add_friends(
    records: Records,
    ties: Records,
    usable: Flags,
    here: int,
    at: int,
    hour: int,
    slots: Records,
    rows: Records,
) -> None:
    seq, total, start = 0.0, 1e-9, 0
    for tie in ties:
        seq = max(seq, tie["last_seq"])
    for tie in ties:
        total += strength(tie["standing"], seq)
    for friend, tie in enumerate(ties):
        closeness, end = strength(tie["standing"], seq) / total, tie["end"]
        for index in range(end - 1, start - 1, -1):
            if not usable[index]:
                continue
            record = records[index]
            row, age_s = rows[_tally_of(record["place"], slots, rows)], age_of(record, at)
            weight, week = fade(age_s, _FRIEND_HALF_LIFE_S), age_s // WEEK_S + 1
            if record["flags"] & PUBLIC:
                row["public"] = 1
            if row["last_week"] != week or row["last_friend"] != friend + 1:
                row["last_week"], row["last_friend"] = week, friend + 1
                row["friend_weeks"] += closeness * weight
            if not record["flags"] & MEETING:
                row["friend_visits"] += weight
                row["weekend_visits"] += weight * _on_a_weekend(age_s, hour)
                row["friends_now"] += fade(age_s, 2 * HOUR_S)
                if index > start and records[index - 1]["place"] == here != record["place"]:
                    row["friends_next"] += closeness + 0.05
        start = end


@register_jitable(**INLINED)
def _in_coming_hours(age_s: int) -> float:
    """How near a past moment's time of day is to that of an hour and a half from now."""
    apart_s = abs((age_s + 5400 + DAY_S // 2) % DAY_S - DAY_S // 2)
    return float(fade(apart_s, 6000))


@register_jitable(**INLINED)
def _on_a_weekend(age_s: int, hour: int) -> bool:
    """To the hour, by the clock of the present place, which saves looking up a zone for each record."""
    until_sunday_ends_s = WEEK_S - (hour + 1) * HOUR_S
    return (age_s + until_sunday_ends_s) % WEEK_S < 2 * DAY_S


@register_jitable(**INLINED)
def _tally_of(place: int, slots: Records, rows: Records) -> int:
    slot = slots[row_of(place, slots)]
    if not slot["row"]:
        slot["row"] = rows[0]["place"] = rows[0]["place"] + 1
        rows[slot["row"]] = _BLANK[0]
        rows[slot["row"]]["place"] = place
    return int(slot["row"])
