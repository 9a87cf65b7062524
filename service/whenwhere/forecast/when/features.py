"""What a person's own history says about their next gap. None of it depends on how many users there are."""

from math import cos, log, log1p, pi, radians

import numpy as np

from whenwhere.common.arrays import Floats, Records
from whenwhere.common.compiling import helper, kernel
from whenwhere.forecast.history import MEETING
from whenwhere.forecast.model import MIN_GAP_H
from whenwhere.forecast.when.clock import day_number
from whenwhere.places.keys import centre
from whenwhere.places.local_time import local_h

# A count enters as ln(1 + count), and one with days in its name is decayed with that half-life.
FEATURES = (
    "meetings_1d",
    "company_1d",
    "check_ins_1d",
    "meeting_days_7d",
    "meeting_days_30d",
    "meetings_near_30d",
    "active_days_7d",
    "active_days_100d",
    "days_known",
    "visits_here",
    "company",
    "friends",
    "home_share",
    "gaps_here",
    "night",
    "gaps_in_hours",
    "gaps_in_a_day",
    "gaps_in_a_week",
    "buzz",
)

_ROW = np.dtype([(name, np.float64) for name in FEATURES])

NEAR_DEGREES = 0.72
"""80 km: the same city."""
CHECK_IN_AS_MEETING = 0.1
"""How much a check-in says about the hours at which a person meets."""
TYPICAL_LOG_GAP = 3.0
_BUZZ_S = 3 * 3600
FADED_S = 7 * 86_400
"""Older records add under a hundredth to a count that halves each day."""

# What a day that is so many days old still counts for; looking it up is several times faster than exp2.
_WEEK, _MONTH, _SEASON = (0.5 ** (np.arange(1000) / half_life) for half_life in (7, 30, 100))


@kernel
def describe(history: Records, offset_s: float, friends: int, hotspots: Records) -> tuple[Floats, Floats, Floats]:
    """The `FEATURES` at the last meeting of `history`, meetings by hour, and meeting days by weekday."""
    end = len(history)
    while not history[end - 1]["flags"] & MEETING:
        end -= 1
    history, hours, days = history[:end], np.zeros(24), np.zeros(7)
    now, shift_s = history[-1], round(local_h(0.0, offset_s) * 3600)
    features = np.zeros(1, _ROW)
    row = features[0]
    _last_day(history, row)
    _meetings(history, shift_s, hours, days, row)
    _check_ins(history, shift_s, hours, row)
    row["company"], row["friends"] = log1p(now["detail"] - 1.0), log1p(friends)
    for hotspot in hotspots:
        row["buzz"] += hotspot["heat"] and np.exp2(-max(float(now["time"]) - hotspot["time"], 0) / _BUZZ_S) / 8
    row["night"] = cos(now["hour"] * pi / 12)
    return features.view(np.float64), hours, days


@helper
def _last_day(history: Records, row: np.void) -> None:
    meetings = company = check_ins = 0.0
    for record in history[::-1]:
        age_s = float(history[-1]["time"]) - float(record["time"])
        if age_s > FADED_S:
            break
        weight = np.exp2(-age_s / 86_400)
        if record["flags"] & MEETING:
            meetings += weight
            company += weight * (record["detail"] - 1.0)
        else:
            check_ins += weight
    row["meetings_1d"], row["company_1d"], row["check_ins_1d"] = log1p(meetings), log1p(company), log1p(check_ins)


@helper
def _meetings(history: Records, shift_s: int, hours: Floats, days: Floats, row: np.void) -> None:
    """Counts of earlier meetings, and by how much the log gaps after this place exceeded the others."""
    now = history[-1]
    today, later_s, around = _day(now, shift_s), float(now["time"]), _surroundings(now["place"])
    week = month = near = total_here = count_here = total = count = 0.0
    counted, recent, recency, hourly, daily, weekly = 0, 0.0, 1.0, 0.0, 0.0, 0.0
    hours[now["hour"] % 24] += 1
    days[day_number(np.int64(now["hour"])) % 7] += 1
    for i in range(len(history) - 2, -1, -1):
        record = history[i]
        if not record["flags"] & MEETING:
            continue
        age = today - _day(record, shift_s)
        hours[record["hour"] % 24] += 1
        near += _faded(_MONTH, age) * _is_near(record["place"], *around)
        if age != counted:
            days[day_number(np.int64(record["hour"])) % 7] += 1
            week, month, counted = week + _faded(_WEEK, age), month + _faded(_MONTH, age), age
        log_gap = log(max((later_s - record["time"]) / 3600, MIN_GAP_H))
        total, count, later_s = total + log_gap, count + 1, float(record["time"])
        recent, hourly = recent + recency, hourly + recency * (log_gap < log(2.0))
        daily, weekly = daily + recency * (log_gap < log(24.0)), weekly + recency * (log_gap < log(168.0))
        recency *= 0.97
        if record["place"] == now["place"]:
            total_here, count_here = total_here + log_gap, count_here + 1
    mean = (total + 2 * TYPICAL_LOG_GAP) / (count + 2)
    row["meeting_days_7d"], row["meeting_days_30d"], row["meetings_near_30d"] = log1p(week), log1p(month), log1p(near)
    row["gaps_in_hours"], row["gaps_in_a_day"] = _surprise(hourly, recent, 0.15), _surprise(daily, recent, 0.4)
    row["gaps_in_a_week"] = _surprise(weekly, recent, 0.7)
    row["gaps_here"] = (total_here - count_here * mean) / (count_here + 2)


@helper
def _surprise(count: float, total: float, usual: float) -> float:
    """By how much the log odds of a share exceed the usual one's, with four gaps' worth of that added."""
    return log((count + 4 * usual) / (total - count + 4 * (1 - usual)) * (1 - usual) / usual)


@helper
def _check_ins(history: Records, shift_s: int, hours: Floats, row: np.void) -> None:
    """Counts of check-ins, and the share of the person's active days that they spent in this city."""
    now = history[-1]
    today, around = _day(now, shift_s), _surroundings(now["place"])
    week = season = 0.0
    visits = days = days_near = 0
    counted = counted_near = -1
    for record in history:
        if record["flags"] & MEETING:
            continue
        age = today - _day(record, shift_s)
        visits += record["place"] == now["place"]
        if age != counted:
            days, counted = days + 1, age
            if age > 0:
                week, season = week + _faded(_WEEK, age), season + _faded(_SEASON, age)
        if _is_near(record["place"], *around):
            hours[_hour(record, shift_s) % 24] += CHECK_IN_AS_MEETING
            days_near, counted_near = days_near + (age != counted_near), age
    known_days = (float(now["time"]) - float(history[0]["time"])) / 86_400
    row["active_days_7d"], row["active_days_100d"], row["days_known"] = log1p(week), log1p(season), log1p(known_days)
    row["visits_here"], row["home_share"] = log1p(visits), days_near / max(days, 1)


@helper
def _hour(record: np.void, shift_s: int) -> int:
    return int((np.int64(record["time"]) + shift_s) // 3600)


@helper
def _day(record: np.void, shift_s: int) -> int:
    return int(day_number(_hour(record, shift_s)))


@helper
def _faded(table: Floats, age_days: int) -> float:
    return float(table[min(age_days, len(table) - 1)])


@helper
def _surroundings(place: int) -> tuple[float, float, float]:
    lat, lon = centre(place)
    return lat, lon, cos(radians(lat))


@helper
def _is_near(place: int, lat: float, lon: float, narrowing: float) -> bool:
    other_lat, other_lon = centre(place)
    east = min(abs(other_lon - lon), 360 - abs(other_lon - lon)) * narrowing
    return bool((other_lat - lat) ** 2 + east**2 < NEAR_DEGREES**2)
