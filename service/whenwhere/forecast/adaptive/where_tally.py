"""Finds the candidate places and adds up the evidence for each, in one pass over the records."""

from math import exp2

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from whenwhere.compiling import FAST, INLINED, kernel
from whenwhere.forecast.adaptive.coefficients import Floats
from whenwhere.forecast.adaptive.evidence import DAY_S, END, HOUR_S, LAST_SEQ, STANDING, WEEK_S, age_of, fade
from whenwhere.forecast.companions import strength
from whenwhere.forecast.history import MEETING, PUBLIC, Records
from whenwhere.places.hotspots import HALF_LIFE_S

_OWN = ["weeks", "meetings", "streak", "crowds", "visits", "recent", "soon"]
_OF_FRIENDS = ["friend_weeks", "friend_visits", "friends_next", "friends_now"]
TALLY = np.dtype(
    [("place", np.int64), ("last_week", np.int32), ("last_friend", np.int32)]
    + [(name, np.float64) for name in (*_OWN, *_OF_FRIENDS, "weekend_visits", "heat", "busy", "public")]
)
"""Faded counts for one place. The `last_` fields let each person's week count once."""

_BLANK = np.zeros(1, TALLY)
_OWN_HALF_LIFE_S = 120 * DAY_S
_FRIEND_HALF_LIFE_S = 70 * DAY_S
_STREAK_DECAY = 0.93
_OUTING_S = 4 * HOUR_S
"""Check-ins this fresh belong to the present outing, and people seldom double back."""
_GOLDEN_RATIO = 0x9E3779B97F4A7C15 - (1 << 64)


@kernel(**FAST)
def tally(
    history: Records, friends: Records, ties: Floats, hotspots: Records, here: int, at: int, hour: int
) -> Records:
    """A `TALLY` row for `here`, then for each place the person has been to and each public one.

    `hour` is the local hour of the week at `at`.
    """
    most = len(history) + len(friends) + len(hotspots) + 2
    size = 64
    while size < 2 * most:
        size *= 2
    # Slots hold row numbers. Row 0 counts the rows in its `place`, and soaks up what must not be listed.
    slots, rows = np.zeros(size, np.int32), np.empty(most, TALLY)
    rows[0] = _BLANK[0]
    _row_of(here, True, slots, rows)
    _add_own(history, at, hour, slots, rows)
    for hotspot in hotspots:
        row, age_s = rows[_row_of(hotspot["place"], True, slots, rows)], age_of(hotspot, at)
        row["heat"] = hotspot["heat"] * exp2(-age_s / HALF_LIFE_S)
        row["busy"] = fade(age_s, 10 * HOUR_S)
        row["public"] = 1
    _add_friends(friends, ties, here, at, hour, slots, rows)
    return rows[1 : rows[0]["place"] + 1]


@register_jitable(**INLINED)
def _add_own(history: Records, at: int, hour: int, slots: NDArray[np.int32], rows: Records) -> None:
    turn = 1 - _STREAK_DECAY
    for index in range(len(history) - 1, -1, -1):
        record = history[index]
        row, age_s = rows[_row_of(record["place"], True, slots, rows)], age_of(record, at)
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
    records: Records, ties: Floats, here: int, at: int, hour: int, slots: NDArray[np.int32], rows: Records
) -> None:
    seq, total, start = 0.0, 1e-9, 0
    for tie in ties:
        seq = max(seq, tie[LAST_SEQ])
    for tie in ties:
        total += strength(tie[STANDING], seq)
    for friend, tie in enumerate(ties):
        closeness, end = strength(tie[STANDING], seq) / total, int(tie[END])
        # Newest first, so that a place which has become public also gets the visits from before.
        for index in range(end - 1, start - 1, -1):
            record = records[index]
            public, age_s = record["flags"] & PUBLIC != 0, age_of(record, at)
            row = rows[_row_of(record["place"], public, slots, rows)]
            weight, week = fade(age_s, _FRIEND_HALF_LIFE_S), age_s // WEEK_S + 1
            if public:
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
def _row_of(place: int, add: bool, slots: NDArray[np.int32], rows: Records) -> int:
    """Open addressing, because a typed dictionary costs several times as much."""
    mask = len(slots) - 1
    slot = (place * _GOLDEN_RATIO >> 40) & mask
    while slots[slot] and rows[slots[slot]]["place"] != place:
        slot = (slot + 1) & mask
    if add and not slots[slot]:
        slots[slot] = rows[0]["place"] = rows[0]["place"] + 1
        rows[slots[slot]] = _BLANK[0]
        rows[slots[slot]]["place"] = place
    return int(slots[slot])
