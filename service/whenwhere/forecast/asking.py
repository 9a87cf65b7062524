"""Whether a person will meet anyone, or one friend, in a window of time, and where.

The forecast at a meeting is for the next one. This one starts from any moment, and needs no meeting before it.
"""

from math import exp, hypot, log, log1p
from typing import Any, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict

from whenwhere.common.arrays import Floats, Records
from whenwhere.common.compiling import FAST, helper, kernel
from whenwhere.forecast.coefficients import Coefficients, Weight
from whenwhere.forecast.company.ranking import CompanyWeights, share_with
from whenwhere.forecast.company.ties import MEETINGS_REMEMBERED, NEVER_MET
from whenwhere.forecast.evidence import DAY_S, HOUR_S, Friends, age_of, fade
from whenwhere.forecast.history import MEETING
from whenwhere.forecast.model import Situation
from whenwhere.forecast.when.hazard import share_by
from whenwhere.forecast.where.features import PlaceWeights
from whenwhere.forecast.where.ranking import Trust
from whenwhere.places.keys import CITY_KM, map_around, offset_km
from whenwhere.places.local_time import local_hours

MAX_AHEAD_S = 366 * DAY_S
_STEADY_DAYS = 14
_DOUBT_A_WEEK = 0.15
"""A routine's chance is raised to a power that grows by this for each week beyond the coming one."""


class ChanceWeights(Coefficients):
    """Of the log of the meetings to expect in the window, routines apart. Counts fade, and enter by their log."""

    constant: Weight = 0
    hours: Weight = 0
    """Logarithm of the window's length on the person's clock."""
    days: Weight = 0
    """Logarithm of one plus its length in days."""
    ahead: Weight = 0
    """The same of the time until its middle."""
    meetings_week: Weight = 0
    meetings_season: Weight = 0
    """Counts of days with a meeting."""
    meetings_now: Weight = 0
    """Count of meetings in the last day, as of the window's middle."""
    never_met: Weight = 0
    active_now: Weight = 0
    active_week: Weight = 0
    active_season: Weight = 0
    idle: Weight = 0
    """Logarithm of one plus the days since their last record."""
    friends: Weight = 0
    friends_near: Weight = 0
    """Count of friends' check-ins in the last days, in this city."""
    friends_now: Weight = 0
    """The same for the last hours, within a few kilometres."""
    unexplained: Weight = 0
    """Logarithm of the share of their meetings that are no routine's."""


class AskedWeights(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    chance: ChanceWeights
    where: PlaceWeights
    trust: Trust = Trust()
    company: CompanyWeights


class Window(NamedTuple):
    start: float
    end: float

    @property
    def middle(self) -> float:
        return (self.start + self.end) / 2


_ROW = ChanceWeights.row()


def routine_chances(situation: Situation, window: Window, friend: str | None) -> Floats:
    """For each routine, the chance that a turn of it falls in the window and comes to pass, with that friend if any."""
    routines, companions = situation.routines, situation.companions
    chances: Floats = _routine_chances(
        routines.found, *(local_hours(time, situation.zone) for time in (situation.at, *window))
    )
    if not chances.any():
        return chances
    ties = companions.values() if friend is None else [companions.get(friend, NEVER_MET)]
    shares = [
        max((share_with(tie.shared_by(situation.seq), routines.labels, number) for tie in ties), default=0)
        for number in range(len(chances))
    ]
    # A routine goes on only with friends who still are.
    return chances * (np.ceil(shares) if friend is None else shares)


@kernel
def _routine_chances(found: Any, now_h: float, start_h: float, end_h: float) -> Floats:
    chances = np.zeros(len(found))
    for number, routine in enumerate(found):
        for day in range(max(routine["next_day"], int(start_h // 24) - 1), int(end_h // 24) + 2):
            if routine["days"] >> day % 14 & 1:
                hour, spread_h = 24 * day + routine["hour"], routine["spread_h"]
                chance = routine["chance"] ** (1 + _DOUBT_A_WEEK * max((hour - now_h) / 168 - 1, 0))
                share = share_by(hour, spread_h, end_h) - share_by(hour, spread_h, start_h)
                # Turns stand or fall together, so more of them add less than independent ones would.
                unmet = 1 - chances[number]
                chances[number] += unmet * unmet**0.5 * chance * share / (1 - chance * share_by(hour, spread_h, now_h))
    return chances


def steady_meetings(situation: Situation, hours: float, friend: str | None) -> float:
    """The meetings to expect at the rate that the person has lately had, as far as they have some every day.

    Check-ins come in bursts, and teach the regression nothing about people whose phones show all their meetings.
    """
    tie, seq = situation.companions.get(friend or "", NEVER_MET), situation.seq
    share = 1 if friend is None else tie.shared_by(seq).bit_count() / min(seq or 1, MEETINGS_REMEMBERED)
    return float(_steady_rate(situation.history, int(situation.at)) * situation.routines.unexplained * hours * share)


@kernel
def _steady_rate(history: Records, now: int) -> float:
    meetings, days, counted = 0, 0, -1
    for record in history:
        age = age_of(record, now) // DAY_S
        if record["flags"] & MEETING and age < _STEADY_DAYS:
            meetings, days, counted = meetings + 1, days + (age != counted), age
    known = min(max(age_of(history[0], now) / DAY_S, 7.0), _STEADY_DAYS) if len(history) else 1.0
    return float(meetings / (24 * known) * min(days / known, 1.0) ** 2)


def chance_features(situation: Situation, friends: Friends, window: Window, hours: float) -> Floats:
    rows, now = np.zeros(1, _ROW), situation.at
    _describe(rows[0], situation.history, friends.records, int(now), int(window.middle - now))
    rows["constant"], rows["hours"], rows["days"] = 1, log(hours), log1p((window.end - window.start) / DAY_S)
    rows["ahead"], rows["friends"] = log1p(max(window.middle - now, 0) / DAY_S), log1p(situation.friend_count)
    rows["unexplained"] = log(situation.routines.unexplained)
    return rows.view(np.float64)


@kernel(**FAST)
def _describe(row: Any, history: Records, friends: Records, now: int, ahead_s: int) -> None:
    row["meetings_now"], row["meetings_week"], row["meetings_season"] = _counts(history, MEETING, now, ahead_s)
    row["active_now"], row["active_week"], row["active_season"] = _counts(history, 0, now, ahead_s)
    row["never_met"], row["idle"], near, close = row["meetings_season"] == _count(0.0), log1p(30.0), 0.0, 0.0
    if len(history):
        row["idle"] = log1p(age_of(history[-1], now) / DAY_S)
        around = map_around(history[-1]["place"])
        for record in friends:
            if not record["flags"] & MEETING:
                age_s, distance_km = age_of(record, now), hypot(*offset_km(around, record["place"]))
                near += fade(age_s, 3 * DAY_S) * (distance_km < CITY_KM)
                close += fade(age_s + ahead_s, 4 * HOUR_S) * exp(-distance_km / 3)
    row["friends_near"], row["friends_now"] = _count(near), _count(close)


@helper
def _counts(history: Records, kind: int, now: int, ahead_s: int) -> tuple[float, float, float]:
    lately, week, season, counted = 0.0, 0.0, 0.0, -1
    for record in history:
        if record["flags"] & MEETING == kind:
            age_s = age_of(record, now)
            lately += fade(age_s + ahead_s, 8 * HOUR_S)
            if age_s // DAY_S != counted:
                week, season, counted = week + fade(age_s, 7 * DAY_S), season + fade(age_s, 60 * DAY_S), age_s // DAY_S
    return _count(lately), _count(week), _count(season)


@helper
def _count(count: float) -> float:
    return log1p(count / 0.2)
