"""When a person will next meet: their filter expects a log gap, and that and the features set the rates."""

from datetime import tzinfo
from math import log
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np

from whenwhere.common.arrays import Floats
from whenwhere.common.compiling import kernel
from whenwhere.forecast import kalman
from whenwhere.forecast.history import MEETING
from whenwhere.forecast.model import MIN_GAP_H, Filter, Situation, TimeForecast
from whenwhere.forecast.routines import MOST_ROUTINES, next_turns
from whenwhere.forecast.trials import Wait
from whenwhere.forecast.when.clock import personal_days, personal_hours, reading, week_clock
from whenwhere.forecast.when.features import TYPICAL_LOG_GAP, describe
from whenwhere.forecast.when.filter import advance, rounded
from whenwhere.forecast.when.hazard import STRETCHES, outlook
from whenwhere.forecast.when.weights import BLEND, WhenWeights
from whenwhere.places.local_time import local_h, local_hours, time_at, utc_offset_s

LOG_RATE_RANGE = -16.0, 4.0
"""From once in a thousand years to once a minute, however unlike the fitted data a person is."""


_NO_SHARES = np.zeros(0)


class Timing(NamedTuple):
    when: TimeForecast
    within_a_day: float
    """This and `shares` are given that there is a next meeting."""
    shares: Floats
    """The chance that it is each routine's."""
    wait: Wait | None = None


class WhenModel:
    def __init__(self, weights: WhenWeights) -> None:
        self._dynamics = weights.dynamics()
        self._regression = weights.regression()
        self._hours, self._days = np.array(weights.hours), np.array(weights.days)
        self._log_rates = np.array(weights.log_rates)
        self._effects = np.ascontiguousarray((weights.effects_at_knots() @ BLEND).T)

    def forecast(self, state: Filter, situation: Situation) -> Timing:
        at, offset_s, routines = situation.at, utc_offset_s(situation.at, situation.zone), situation.routines
        features, hour_counts, day_counts = describe(
            situation.history, offset_s, situation.friend_count, situation.hotspots
        )
        usual = usual_log_gap(self._regression, features)
        hours, days = personal_hours(self._hours, hour_counts), personal_days(self._days, day_counts)
        clock, at_h = week_clock(hours, days), local_h(at, offset_s)
        expected = advance(state, self._dynamics, situation.gap_h, usual)
        values = effect_values(features, expected, routines.unexplained, clock, at_h)
        log_rates = _log_rates(self._log_rates, self._effects, values, routines.unexplained)
        state["log_rates"], state["hours"], state["days"] = (
            log_rates.tolist(),
            hours.astype(int).tolist(),
            days.astype(int).tolist(),
        )
        _note_whereabouts(state, situation)
        timing = _timing(log_rates, clock, routines.slots, situation.zone, at, at)
        if not situation.importance:
            return timing
        turns = [(row[0], row[1], tuple(row[2:])) for row in next_turns(routines.found).tolist()]
        packed = np.concatenate([values, hours, days]).astype(np.float32).tobytes()
        return timing._replace(
            wait=Wait(at, at_h, situation.importance, situation.size, routines.unexplained, packed, turns)
        )

    def revise(self, state: Filter, situation: Situation, met_at: float) -> Timing:
        """Away from their routines, or with those fading, a person meets by chance as others do."""
        change = log(situation.routines.unexplained / state["unexplained"])
        state["log_rates"] = [round(rate + change, 2) for rate in state["log_rates"]]
        _note_whereabouts(state, situation)
        return self.remaining(state, met_at, situation.at)

    def remaining(self, state: Filter, at: float, now: float) -> Timing:
        clock = week_clock(np.array(state["hours"], float), np.array(state["days"], float))
        slots = np.array(state["turns"], float).reshape(-1, 4)
        return _timing(np.array(state["log_rates"]), clock, slots, ZoneInfo(state["zone"]), at, max(at, now))

    def hours_in(self, situation: Situation, start: float, end: float) -> float:
        """On the person's clock."""
        clock = week_clock(self._hours, self._days)
        if (situation.history["flags"] & MEETING).any():
            _, hours, days = describe(
                situation.history, utc_offset_s(situation.at, situation.zone), 0, situation.hotspots
            )
            clock = week_clock(personal_hours(self._hours, hours), personal_days(self._days, days))
        start_h = local_hours(start, situation.zone)
        return max(float(reading(clock, start_h + (end - start) / 3600) - reading(clock, start_h)), 1e-9)


def _note_whereabouts(state: Filter, situation: Situation) -> None:
    state["zone"], state["utc_offset_s"] = str(situation.zone), int(utc_offset_s(situation.at, situation.zone))
    state["turns"], state["unexplained"] = (
        situation.routines.slots.tolist(),
        float(f"{situation.routines.unexplained:.3g}"),
    )


def _timing(log_rates: Floats, clock: Floats, slots: Floats, zone: tzinfo, at: float, now: float) -> Timing:
    now_h = local_hours(now, zone)
    answers, shares = outlook(log_rates, clock, slots, now_h, (now - at) / 3600)
    *waits_h, hour, day, week, again = answers.tolist()
    # The hour that a clock change repeats must not put a time before now, or out of order.
    median, p10, p90 = (max(time_at(now_h + wait_h, zone), now + 3600 * MIN_GAP_H) for wait_h in waits_h)
    when = TimeForecast(median, min(p10, median), max(p90, median), (hour, day, week))
    by_routine = np.bincount(slots[:, 3].astype(int), shares, MOST_ROUTINES).astype(float) if len(slots) else _NO_SHARES
    return Timing(when, day / again, by_routine)


@kernel
def usual_log_gap(regression: Floats, features: Floats) -> float:
    return float(regression[0] + kalman.predict(regression[1:], features))


@kernel
def effect_values(features: Floats, expected: float, unexplained: float, clock: Floats, at_h: float) -> Floats:
    """The values of `EFFECTS`."""
    values = np.empty(len(features) + 4)
    for i in range(len(features)):
        values[i] = features[i]
    # Someone who is out at an hour when they seldom are is not bound by their clock just then.
    values[-4] = np.log(reading(clock, at_h + 1) - reading(clock, at_h))
    # The rates fall in step with the share; this lets a population's fall less, short of a life that is all routine.
    values[-3] = max(np.log(unexplained), -1.0)
    values[-2] = expected - TYPICAL_LOG_GAP
    values[-1] = values[-2] ** 2 / 2
    return values


@kernel
def _log_rates(baseline: Floats, effects: Floats, values: Floats, unexplained: float) -> Floats:
    log_rates = np.empty(STRETCHES)
    for i in range(STRETCHES):
        log_rate = baseline[i] + kalman.predict(effects[i], values) + np.log(unexplained)
        log_rates[i] = rounded(min(max(log_rate, LOG_RATE_RANGE[0]), LOG_RATE_RANGE[1]), 1e2)
    return log_rates
