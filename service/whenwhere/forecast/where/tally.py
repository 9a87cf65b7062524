"""Finds the candidate places and adds up the evidence for each, in one pass over the records."""

from math import exp2

import numpy as np
from numba.extending import register_jitable

from whenwhere.common.arrays import Flags, Floats, Records
from whenwhere.common.compiling import FAST, INLINED
from whenwhere.forecast.company.ties import MEETINGS_REMEMBERED, strength
from whenwhere.forecast.evidence import DAY_S, HOUR_S, WEEK_S, age_of, fade
from whenwhere.forecast.history import MEETING, PUBLIC
from whenwhere.forecast.where.place_table import SLOT, row_of, table_size
from whenwhere.places.hotspots import HALF_LIFE_S

_OWN = ["weeks", "meetings", "streak", "crowds", "visits", "recent", "soon", "weekly", "together", "today", "own_next"]
_OF_FRIENDS = ["friend_weeks", "friend_visits", "friends_next", "friends_now", "friends_soon", "friends_last"]
TALLY = np.dtype(
    [("place", np.int64), ("last_week", np.int32), ("last_friend", np.int32)]
    + [(name, np.float64) for name in (*_OWN, *_OF_FRIENDS, "weekend_visits", "heat", "busy", "public", "fame")]
)
"""Faded counts for one place. The `last_` fields let each person's week count once."""

_BLANK = np.zeros(1, TALLY)
_OWN_HALF_LIFE_S = 120 * DAY_S
_FRIEND_HALF_LIFE_S = 70 * DAY_S
type Aim = tuple[int, int]
"""In how many seconds the meeting is taken to be, give or take how many."""
_UNMET, _NAMED = 0.05, 0.8
_STREAK_DECAY = 0.93
_OUTING_S = 4 * HOUR_S
"""Check-ins this fresh belong to the present outing, and people seldom double back."""


@register_jitable(**FAST)
def tally(
    history: Records,
    friends: Records,
    ties: Records,
    usable: Flags,
    hotspots: Records,
    here: int,
    at: int,
    hour: int,
    aim: Aim,
) -> Records:
    """A `TALLY` row for `here`, then for each place the person has been to and each that they may be shown.

    `hour` is the local hour of the week at `at`.
    """
    most = len(history) + len(friends) + len(hotspots) + 2
    # Row 0 counts the rows in its `place`.
    slots, rows = np.zeros(table_size(most), SLOT), np.empty(most, TALLY)
    rows[0] = _BLANK[0]
    _tally_of(here, slots, rows)
    closeness = _closeness(ties)
    _add_own(history, ties, closeness, here, at, hour, aim, slots, rows)
    for hotspot in hotspots:
        row, age_s = rows[_tally_of(hotspot["place"], slots, rows)], age_of(hotspot, at)
        row["public"], row["fame"] = 1, max(row["fame"], hotspot["fame"])
        if hotspot["heat"]:
            row["heat"], row["busy"] = hotspot["heat"] * exp2(-age_s / HALF_LIFE_S), fade(age_s, 10 * HOUR_S)
    _add_friends(friends, ties, closeness, usable, here, at, hour, aim, slots, rows)
    return rows[1 : rows[0]["place"] + 1]


@register_jitable(**FAST)
def _closeness(ties: Records) -> Floats:
    """Shares of one. A friend who is asked about has most of it."""
    closeness, seq, is_named = np.empty(len(ties)), 0.0, False
    for tie in ties:
        seq, is_named = max(seq, tie["last_seq"]), is_named or tie["is_named"]
    for friend, tie in enumerate(ties):
        closeness[friend] = strength(tie["standing"], seq) + _UNMET
    closeness *= (1 - _NAMED * is_named) / max(closeness.sum(), 1e-9)
    for friend, tie in enumerate(ties):
        closeness[friend] += _NAMED * tie["is_named"]
    return closeness


@register_jitable(**INLINED)
def _add_own(
    history: Records,
    ties: Records,
    closeness: Floats,
    here: int,
    at: int,
    hour: int,
    aim: Aim,
    slots: Records,
    rows: Records,
) -> None:
    turn, meetings, following = 1 - _STREAK_DECAY, 0, 0
    for index in range(len(history) - 1, -1, -1):
        record = history[index]
        number, age_s = _tally_of(record["place"], slots, rows), age_of(record, at)
        row, weight, week = rows[number], fade(age_s, _OWN_HALF_LIFE_S), age_s // WEEK_S + 1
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
                for friend in range(len(ties) * (meetings < MEETINGS_REMEMBERED)):
                    row["together"] += weight * closeness[friend] * (ties[friend]["shared"] >> meetings & 1)
            meetings += 1
            continue
        row["fame"] = max(row["fame"], record["hour"])
        if following and record["place"] == here != rows[following]["place"]:
            rows[following]["own_next"] += weight
        following = number
        if age_s > _OUTING_S:
            row["visits"] += weight
            row["weekend_visits"] += weight * _on_a_weekend(age_s, hour)
            row["recent"] += fade(age_s, 3 * DAY_S)
            row["soon"] += weight * _near_aim(age_s, aim, DAY_S)
            row["weekly"] += weight * _near_aim(age_s, aim, WEEK_S)
        row["today"] = max(row["today"], fade(age_s + aim[0], 4 * HOUR_S))


@register_jitable(**INLINED)
def _add_friends(
    records: Records,
    ties: Records,
    closenesses: Floats,
    usable: Flags,
    here: int,
    at: int,
    hour: int,
    aim: Aim,
    slots: Records,
    rows: Records,
) -> None:
    for friend, tie in enumerate(ties):
        closeness, start, end = closenesses[friend], tie["start"], tie["end"]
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
                row["fame"] = max(row["fame"], record["hour"])
                row["friend_visits"] += weight
                row["weekend_visits"] += weight * _on_a_weekend(age_s, hour)
                row["friends_now"] += fade(age_s, 2 * HOUR_S)
                row["friends_last"] += closeness * fade(age_s, DAY_S)
                row["friends_soon"] += closeness * weight * _near_aim(age_s, aim, DAY_S)
                if index > start and records[index - 1]["place"] == here != record["place"]:
                    row["friends_next"] += closeness + 0.05


@register_jitable(**INLINED)
def _near_aim(age_s: int, aim: Aim, period_s: int) -> float:
    """How near a past moment's time of the day, or of the week, is to that of the meeting."""
    apart_s = abs((age_s + aim[0] + period_s // 2) % period_s - period_s // 2)
    return float(fade(max(apart_s - aim[1], 0), 6000))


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
