"""When a person will next meet: their filter expects a log gap, and that and the features set the rates."""

from collections.abc import Sequence
from datetime import tzinfo
from math import floor, log, log10
from typing import NamedTuple
from zoneinfo import ZoneInfo

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from whenwhere.common.arrays import Floats, Ints
from whenwhere.common.compiling import helper, kernel
from whenwhere.common.ragged import part
from whenwhere.forecast import kalman
from whenwhere.forecast.cases import Cases
from whenwhere.forecast.coefficients import rounded
from whenwhere.forecast.history import MEETING
from whenwhere.forecast.model import MIN_GAP_H, Filter, Situation, TimeForecast
from whenwhere.forecast.routines import MOST_ROUTINES, SLOT, next_turns
from whenwhere.forecast.trials import Wait
from whenwhere.forecast.when.clock import personal_days, personal_hours, reading, week_clock
from whenwhere.forecast.when.features import TYPICAL_LOG_GAP, describe
from whenwhere.forecast.when.filter import Dynamics, advance, numbers_in, store_numbers
from whenwhere.forecast.when.hazard import ANSWERS, STRETCHES, outlook
from whenwhere.forecast.when.weights import BLEND, EFFECTS, WhenWeights
from whenwhere.places.hotspots import HOTSPOT
from whenwhere.places.local_time import local_h, local_hours, time_at, utc_offset_s

LOG_RATE_RANGE = -16.0, 4.0
"""From once in a thousand years to once a minute, however unlike the fitted data a person is."""
_EFFECTS = len(EFFECTS)
_NEW: Filter = {"log_rates": [0.0] * STRETCHES, "hours": [0] * 24, "days": [0] * 7, "unexplained": 1.0}


class Timings(NamedTuple):
    whens: list[TimeForecast]
    waits: list[Wait | None]
    within_a_day: Floats
    """This and `shares` are given that there is a next meeting."""
    shares: Floats
    """The chance that it is each routine's."""


class _Weights(NamedTuple):
    dynamics: Dynamics
    regression: Floats
    hours: Floats
    days: Floats
    log_rates: Floats
    effects: Floats


class _States(NamedTuple):
    """A row for each person. All but the filter's numbers are stored under these names."""

    numbers: Floats
    log_rates: Floats
    hours: Floats
    days: Floats
    unexplained: Floats


class WhenModel:
    def __init__(self, weights: WhenWeights) -> None:
        self._weights = _Weights(
            weights.dynamics(),
            weights.regression(),
            hours=np.array(weights.hours),
            days=np.array(weights.days),
            log_rates=np.array(weights.log_rates),
            effects=np.ascontiguousarray((weights.effects_at_knots() @ BLEND).T),
        )

    def forecast(self, states: Sequence[Filter], situations: Sequence[Situation], cases: Cases) -> Timings:
        """As `Model.forecast`."""
        people = {id(state): state for state in states}
        numbers = dict(zip(people, range(len(people)), strict=True))
        owners = [numbers[id(state)] for state in states]
        table = _States(
            np.array([numbers_in(state) for state in people.values()], ndmin=2),
            *(
                np.array([(state or _NEW)[name] for state in people.values()], float, ndmin=np.ndim(blank) + 1)
                for name, blank in _NEW.items()
            ),
        )
        answers, shares = np.empty((len(states), ANSWERS)), np.zeros((len(states), MOST_ROUTINES))
        values = np.empty((len(states), _EFFECTS + 24 + 7), np.float32)
        _time_all(cases, np.array(owners, np.int64), table, self._weights, answers, shares, values)
        _store(table, owners, states, situations)
        whens = [
            _when(row, one.zone, one.at, one.offset_s) for row, one in zip(answers.tolist(), situations, strict=True)
        ]
        waits = [_wait(one, values[i]) if one.importance else None for i, one in enumerate(situations)]
        return Timings(whens, waits, answers[:, -3] / answers[:, -1], shares)

    def hours_in(self, situation: Situation, start: float, end: float) -> float:
        """On the person's clock."""
        hours, days = self._weights.hours, self._weights.days
        if (situation.history["flags"] & MEETING).any():
            _, own_hours, own_days = describe(situation.history, situation.offset_s, 0, np.zeros(0, HOTSPOT))
            hours, days = personal_hours(hours, own_hours), personal_days(days, own_days)
        clock, start_h = week_clock(hours, days), local_hours(start, situation.zone)
        return max(float(reading(clock, start_h + (end - start) / 3600) - reading(clock, start_h)), 1e-9)


def remaining(state: Filter, at: float, now: float) -> TimeForecast:
    """As `Model.remaining`."""
    clock, zone, now = (
        week_clock(np.array(state["hours"], float), np.array(state["days"], float)),
        ZoneInfo(state["zone"]),
        max(at, now),
    )
    slots, offset_s = np.array(list(map(tuple, state["turns"])), SLOT), utc_offset_s(now, zone)
    answers, _ = outlook(np.array(state["log_rates"]), clock, slots, local_h(now, offset_s), (now - at) / 3600)
    return _when(answers.tolist(), zone, now, offset_s)


def _store(table: _States, owners: list[int], states: Sequence[Filter], situations: Sequence[Situation]) -> None:
    numbers, log_rates, unexplained = table.numbers.tolist(), table.log_rates.tolist(), table.unexplained.tolist()
    hours, days = table.hours.astype(int).tolist(), table.days.astype(int).tolist()
    for i, state, one in zip(owners, states, situations, strict=True):
        if not one.is_revision:
            store_numbers(state, numbers[i], one.gap_h)
        state["log_rates"], state["hours"], state["days"] = log_rates[i], hours[i], days[i]
        state["zone"], state["utc_offset_s"] = str(one.zone), int(one.offset_s)
        state["turns"], state["unexplained"] = one.routines.slots.tolist(), unexplained[i]


def _when(answers: list[float], zone: tzinfo, now: float, offset_s: float) -> TimeForecast:
    now_h, soonest = local_h(now, offset_s), now + 3600 * MIN_GAP_H
    # The hour that a clock change repeats must not put a time before now, or out of order.
    median, p10, p90 = [max(time_at(now_h + wait_h, zone), soonest) for wait_h in answers[:3]]
    return TimeForecast(median, min(p10, median), max(p90, median), tuple(answers[3:-1]))


def _wait(situation: Situation, values: NDArray[np.float32]) -> Wait:
    at, routines = situation.at, situation.routines
    rows = next_turns(routines.found).tolist() if len(routines.found) else ()
    turns = [(row[0], row[1], tuple(row[2:])) for row in rows]
    at_h = local_h(at, situation.offset_s)
    return Wait(at, at_h, situation.importance, situation.size, routines.unexplained, values.tobytes(), turns)


@kernel(nogil=True)
def _time_all(
    cases: Cases,
    owners: Ints,
    states: _States,
    weights: _Weights,
    answers: Floats,
    shares: Floats,
    values: NDArray[np.float32],
) -> None:
    """Fills in the last three. `values` are those of a `Wait`."""
    for i, case in enumerate(cases.rows):
        own, slots, unexplained = owners[i], part(cases.slots, i), case["unexplained"]
        log_rates, hours, days = states.log_rates[own], states.hours[own], states.days[own]
        now_h = local_h(case["at"], case["offset_s"])
        if case["is_revision"]:
            # Away from their routines, or with those fading, a person meets by chance as others do.
            clock, change = week_clock(hours, days), log(unexplained / states.unexplained[own])
            for stretch in range(STRETCHES):
                log_rates[stretch] = rounded(log_rates[stretch] + change, 1e2)
        else:
            features, hour_counts, day_counts = describe(
                part(cases.histories, i), case["offset_s"], case["friend_count"], part(cases.hotspots, i)
            )
            _copy(personal_hours(weights.hours, hour_counts), hours)
            _copy(personal_days(weights.days, day_counts), days)
            usual = weights.regression[0] + kalman.predict(weights.regression[1:], features)
            clock, expected = (
                week_clock(hours, days),
                advance(states.numbers[own], weights.dynamics, case["gap_h"], usual),
            )
            effects = _effect_values(features, expected, unexplained, clock, now_h)
            for stretch in range(STRETCHES):
                log_rate = weights.log_rates[stretch] + kalman.predict(weights.effects[stretch], effects)
                log_rate += log(unexplained)
                log_rates[stretch] = rounded(min(max(log_rate, LOG_RATE_RANGE[0]), LOG_RATE_RANGE[1]), 1e2)
            _copy(effects, values[i])
            _copy(hours, values[i, _EFFECTS:])
            _copy(days, values[i, _EFFECTS + 24 :])
        states.unexplained[own] = rounded(unexplained, 10.0 ** (2 - floor(log10(unexplained))))
        found, by_slot = outlook(log_rates, clock, slots, now_h, (case["at"] - case["met_at"]) / 3600)
        _copy(found, answers[i])
        for number, slot in enumerate(slots):
            shares[i, int(slot["routine"])] += by_slot[number]


@helper
def _copy(source: Floats, target: NDArray[np.floating]) -> None:
    """Assigning to a slice takes numba seconds to compile."""
    for i in range(len(source)):
        target[i] = source[i]


@register_jitable
def _effect_values(features: Floats, expected: float, unexplained: float, clock: Floats, at_h: float) -> Floats:
    """The values of `EFFECTS`."""
    values = np.empty(_EFFECTS)
    _copy(features, values)
    # Someone who is out at an hour when they seldom are is not bound by their clock just then.
    values[-4] = log(reading(clock, at_h + 1) - reading(clock, at_h))
    # The rates fall in step with the share; this lets a population's fall less, short of a life that is all routine.
    values[-3] = max(log(unexplained), -1.0)
    values[-2] = expected - TYPICAL_LOG_GAP
    values[-1] = values[-2] ** 2 / 2
    return values
