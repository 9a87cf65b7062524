"""A person's routines: meetings that recur at one place and local time, daily, on working days, weekly or fortnightly.

They are found afresh in the history each time, so there is no state to keep, and a dropped one fades by itself.
"""

from math import exp2, floor, hypot, log, sqrt
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from whenwhere.common.arrays import Floats, Records
from whenwhere.common.compiling import helper, kernel
from whenwhere.forecast.coefficients import Coefficients, Weight, logistic, rounded
from whenwhere.forecast.history import MEETING
from whenwhere.places.keys import CITY_KM, map_around, offset_km
from whenwhere.places.local_time import WEEK_H, local_h

WINDOW_H = 2.0
SAME_PLACE_KM = 0.4
"""A phone's visits to one spot can fall into neighbouring cells."""
MOST_ROUTINES = 8
_DAYS_BACK = 200
_DAYS_DROPPED = 43
"""With no meeting for three fortnights, a routine is gone."""
_SEEDS = 48
_SLOTS_EACH, _SLOTS = 4, 12
_AFTER_HIT, _AFTER_MISS = 0.99, 0.8
"""What is left of older evidence. Only a miss suggests that things have changed."""
_EVERY_DAY, _WORKING_DAYS, _ONE_DAY_A_WEEK = 0x3FFF, 0x1F | 0x1F << 7, 1 | 1 << 7
"""Days of a fortnight, from a Monday."""
_BREADTH = 0.5
"""In log odds, the head start of a cycle with more days, since one of its days can have had a lucky run."""
_LEAST_CHANCE = 0.03


class RoutineWeights(Coefficients):
    """Of the log odds that a routine's next turn comes to pass."""

    constant: Weight = 0
    hits: Weight = 0
    """Logarithm of the turns that did."""
    streak: Weight = 0
    """From none at three hits in a row to one at a dozen."""
    lapse: Weight = 0
    """Weeks missed since the last hit, unless it is daily."""
    daily: Weight = 0
    away: Weight = 0
    """The person is in another city."""


_FEATURES = len(RoutineWeights.model_fields)
ROUTINE = np.dtype(
    [("place", "i8"), ("days", "i8"), ("hour", "f8"), ("spread_h", "f8"), ("next_day", "i8"), ("chance", "f8")]
    + [(name, "f8") for name in ("hits", "streak", "lapse", "daily", "away")]
)
"""`days` has a bit for each day of the fortnight, and `hour` counts from those days' midnight."""
_DAY = np.dtype([("off_h", "f8"), ("beside", "f8")])
"""How far a day's meeting was from the usual time, and how many there were in the hours beside that."""
_FLANK_H = 3 * WINDOW_H
_MET = np.dtype([("place", "i8"), ("local_h", "f8")])


SLOT = np.dtype([("hour", "f8"), ("spread_h", "f8"), ("chance", "f8"), ("routine", "f8")])
"""A coming turn: its `local_h`, its chance given no earlier meeting, and the number of its routine."""


class Routines(NamedTuple):
    found: Records
    slots: Records
    """In order."""
    labels: NDArray[np.int8]
    """The routine that each of the person's meetings belongs to, or -1, latest first."""
    unexplained: float
    """The share of their meetings that no routine accounts for."""


NO_ROUTINES = Routines(np.zeros(0, ROUTINE), np.zeros(0, SLOT), np.zeros(0, np.int8), 1.0)


def find_routines(history: Records, now: float, offset_s: float, here: int, weights: Floats) -> Routines:
    # Compiled code takes microseconds to hand back an array, and most people have no routine.
    found, slots, labels = np.empty(MOST_ROUTINES + 1, ROUTINE), np.empty(_SLOTS, SLOT), np.empty(len(history), np.int8)
    count, met, unexplained = _find(history, float(now), offset_s, here, weights, found, slots, labels)
    return Routines(found[:count], slots[: _SLOTS_EACH * count], labels[:met], unexplained) if count else NO_ROUTINES


@kernel
def _find(
    history: Records,
    now: float,
    offset_s: float,
    here: int,
    weights: Floats,
    found: Records,
    slots: Records,
    labels: Any,
) -> tuple[int, int, float]:
    """Fills in the last three. Returns the numbers of routines and of meetings, and the share that is unexplained."""
    now_h, met, count = local_h(now, offset_s), _meetings(history, now, offset_s), 0
    labels[: len(met)] = -1
    diary, is_tried = np.empty(_DAYS_BACK + 3, _DAY), np.empty(len(met), np.bool_)
    for seed in range(min(len(met) - 1, _SEEDS)):
        if count == MOST_ROUTINES or now_h - met[seed]["local_h"] > 24 * _DAYS_DROPPED:
            break
        if labels[seed] < 0 and _repeats(met, labels, seed, now_h, diary, is_tried) > 1:
            routine = found[count]
            routine["place"], routine["hour"] = met[seed]["place"], met[seed]["local_h"] % 24
            routine["away"] = _apart_km(here, routine["place"]) > CITY_KM
            if _choose_cycle(routine, found[:count], floor(met[seed]["local_h"] / 24), now_h, _filled(diary), weights):
                _claim(routine, count, met, labels, is_tried)
                count += 1
    total = left = 0.3
    for i in range(len(met) * (count > 0)):
        weight = exp2((met[i]["local_h"] - now_h) / (60 * 24))
        hits = found[labels[i]]["hits"] * (1 - found[labels[i]]["away"]) if labels[i] >= 0 else 0.0
        total, left = total + weight, left + weight * 9 / (9 + hits * hits)
    _fill_slots(found[:count].copy(), weights, slots[: _SLOTS_EACH * count])
    return count, len(met), left / total


@register_jitable
def _meetings(history: Records, now: float, offset_s: float) -> Records:
    met, count = np.empty(len(history), _MET), 0
    for record in history[::-1]:
        if now - record["time"] > _DAYS_BACK * 86_400:
            break
        if record["flags"] & MEETING:
            # The record has its own local hour, which puts right a clock change or a journey since.
            hour = local_h(float(record["time"]), offset_s)
            shift = (record["hour"] - int(hour) + WEEK_H // 2) % WEEK_H - WEEK_H // 2
            met[count]["place"], met[count]["local_h"] = record["place"], hour + shift
            count += 1
    return met[:count]


@helper
def _repeats(met: Any, labels: Any, seed: int, now_h: float, diary: Any, is_repeat: Any) -> int:
    """On how many days there was a meeting like the seed. Fills in `diary`, by days back from tomorrow."""
    days, seed_h, around = 0, met[seed]["local_h"], map_around(met[seed]["place"])
    seed_back = floor(now_h / 24) + 1 - floor(seed_h / 24)
    for day in diary:
        day["off_h"], day["beside"] = np.inf, 0
    for i in range(len(met)):
        turns = np.rint((met[i]["local_h"] - seed_h) * (1 / 24))
        off_h, back = met[i]["local_h"] - seed_h - 24 * turns, seed_back - int(turns)
        north_km, east_km = offset_km(around, met[i]["place"])
        is_repeat[i] = False
        if north_km**2 + east_km**2 > SAME_PLACE_KM**2 or abs(off_h) > _FLANK_H:
            continue
        if labels[i] < 0 and 0 <= back < len(diary):
            day, is_repeat[i] = diary[back], abs(off_h) <= WINDOW_H
            days += is_repeat[i] and day["off_h"] == np.inf
            day["beside"] += not is_repeat[i]
            day["off_h"] = off_h if is_repeat[i] and abs(off_h) < abs(day["off_h"]) else day["off_h"]
    return days


@register_jitable
def _filled(diary: Any) -> Any:
    """Days before its first entry count for nothing."""
    days = len(diary)
    while diary[days - 1]["off_h"] == np.inf and not diary[days - 1]["beside"]:
        days -= 1
    return diary[:days]


@helper
def _choose_cycle(routine: Any, earlier: Any, day: int, now_h: float, diary: Any, weights: Floats) -> bool:
    free, best, best_days, seed_h = _EVERY_DAY, -np.inf, 0, routine["hour"]
    for other in earlier:
        if abs(other["hour"] - seed_h) <= WINDOW_H and _apart_km(other["place"], routine["place"]) <= SAME_PLACE_KM:
            free &= ~other["days"]
    for cycle in (_EVERY_DAY, _WORKING_DAYS, _ONE_DAY_A_WEEK << day % 7, 1 << day % 14):
        routine["days"], routine["daily"], routine["hour"] = cycle & free, cycle in (_EVERY_DAY, _WORKING_DAYS), seed_h
        if routine["days"] >> day % 14 & 1 and _weigh(routine, now_h, diary):
            score = _log_odds(routine, weights) + _BREADTH * routine["daily"]
            best, best_days = (score, cycle) if score > best else (best, best_days)
    routine["days"], routine["daily"], routine["hour"] = (
        best_days & free,
        best_days in (_EVERY_DAY, _WORKING_DAYS),
        seed_h,
    )
    if not (best_days and _weigh(routine, now_h, diary)):
        return False
    routine["chance"] = logistic(_log_odds(routine, weights))
    return bool(routine["chance"] >= _LEAST_CHANCE)


@helper
def _weigh(routine: Any, now_h: float, diary: Any) -> bool:
    """Count its hits, and find its usual hour and next turn. Two hits make a routine."""
    tomorrow, weight, hits, streak, misses = floor(now_h / 24) + 1, 1.0, 0.0, 0, 0
    count, lapse, last_day, total_h, squares, beside = 0, 0, 0, 0.0, 0.0, 0.0
    for back in range(len(diary)):
        day, off_h = tomorrow - back, diary[back]["off_h"]
        if not routine["days"] >> day % 14 & 1:
            continue
        beside += weight * diary[back]["beside"]
        if off_h < np.inf:
            count, hits, streak = count + 1, hits + weight, streak + (not misses)
            total_h, squares, weight = total_h + weight * off_h, squares + weight * off_h**2, weight * _AFTER_HIT
        elif 24 * day + routine["hour"] + WINDOW_H < now_h:
            lapse, misses, weight = lapse + (not count), misses + 1, weight * _AFTER_MISS
        else:
            continue
        last_day = max(last_day, day)
    # Where people meet at all hours, as in a hall of residence, so many would have fallen in the window anyway.
    excess = hits - beside * WINDOW_H / (_FLANK_H - WINDOW_H) * 2
    if count < 2 or excess < hits / 2:
        return False
    mean_h = total_h / hits
    routine["hits"], routine["streak"], routine["lapse"], routine["next_day"] = (
        excess,
        streak,
        lapse,
        _after(routine, last_day),
    )
    routine["hour"] += mean_h
    routine["spread_h"] = sqrt((squares - hits * mean_h**2 + 1.0) / (hits + 1))
    return True


@helper
def _claim(routine: Any, number: int, met: Any, labels: Any, is_repeat: Any) -> None:
    for i in range(len(met)):
        if is_repeat[i] and routine["days"] >> round((met[i]["local_h"] - routine["hour"]) / 24) % 14 & 1:
            labels[i] = number


@helper
def _fill_slots(turns: Records, weights: Floats, slots: Records) -> None:
    for slot in slots:
        number = 0
        for other in range(len(turns)):
            number = other if _next_h(turns[other]) < _next_h(turns[number]) else number
        turn, slot["routine"] = turns[number], number
        slot["hour"], slot["spread_h"] = rounded(_next_h(turn), 1e3), rounded(turn["spread_h"], 1e3)
        slot["chance"] = rounded(min(logistic(_log_odds(turn, weights)), 0.995), 1e3)
        turn["hits"], turn["streak"] = turn["hits"] * _AFTER_MISS, 0
        turn["lapse"], turn["next_day"] = turn["lapse"] + 1, _after(turn, turn["next_day"])


@kernel
def next_turns(found: Records) -> Floats:
    """For each routine, its next `local_h` and spread, and then the features that `RoutineWeights` weigh."""
    rows = np.empty((len(found), 2 + _FEATURES))
    for i, routine in enumerate(found):
        rows[i, 0], rows[i, 1] = _next_h(routine), routine["spread_h"]
        for column, value in enumerate(_features(routine)):
            rows[i, 2 + column] = value
    return rows


@helper
def _next_h(routine: Any) -> float:
    return float(24 * routine["next_day"] + routine["hour"])


@helper
def _after(routine: Any, day: int) -> int:
    day += 1
    while not routine["days"] >> day % 14 & 1:
        day += 1
    return day


@helper
def _features(routine: Any) -> tuple[float, ...]:
    """In the order of `RoutineWeights`."""
    is_fortnightly = routine["days"] & routine["days"] - 1 == 0
    return (
        1.0,
        log(routine["hits"]),
        min(max(routine["streak"] - 3, 0) / 9, 1.0),
        routine["lapse"] * (1 - routine["daily"]) * (1 + is_fortnightly),
        routine["daily"],
        routine["away"],
    )


@helper
def _log_odds(routine: Any, weights: Floats) -> float:
    total = 0.0
    for column, value in enumerate(_features(routine)):
        total += weights[column] * value
    return total


@helper
def _apart_km(place: int, other: int) -> float:
    return 0.0 if place == other else hypot(*offset_km(map_around(place), other))
