"""When a person will next meet: their filter expects a log gap, and that and the features set the rates."""

from datetime import datetime

import numpy as np

from whenwhere.common.arrays import Floats
from whenwhere.common.compiling import kernel
from whenwhere.forecast import kalman
from whenwhere.forecast.model import Filter, Situation, TimeForecast
from whenwhere.forecast.when.clock import local_h, personal_days, personal_hours, week_clock
from whenwhere.forecast.when.features import TYPICAL_LOG_GAP, describe
from whenwhere.forecast.when.filter import advance, rounded
from whenwhere.forecast.when.hazard import STRETCHES, outlook
from whenwhere.forecast.when.weights import BLEND, WhenWeights

__all__ = ["WhenModel", "WhenWeights"]

LOG_RATE_RANGE = -16.0, 4.0
"""From once in a thousand years to once a minute, however unlike the fitted data a person is."""


class WhenModel:
    def __init__(self, weights: WhenWeights) -> None:
        self._dynamics = weights.dynamics()
        self._regression = weights.regression()
        self._hours, self._days = np.array(weights.hours), np.array(weights.days)
        self._log_rates = np.array(weights.log_rates)
        self._effects = np.ascontiguousarray((weights.effects_at_knots() @ BLEND).T)

    def forecast(self, state: Filter, situation: Situation) -> TimeForecast:
        at, offset_s = situation.at, utc_offset_s(situation)
        features, hour_counts, day_counts = describe(situation.history, offset_s, situation.friend_count)
        usual = usual_log_gap(self._regression, features)
        expected = advance(state, self._dynamics, situation.gap_h, usual)
        log_rates = _log_rates(self._log_rates, self._effects, features, expected)
        hours, days = personal_hours(self._hours, hour_counts), personal_days(self._days, day_counts)
        state["log_rates"], state["utc_offset_s"] = log_rates.tolist(), int(offset_s)
        state["hours"], state["days"] = hours.astype(int).tolist(), days.astype(int).tolist()
        return _forecast(log_rates, week_clock(hours, days), offset_s, at, at)

    def remaining(self, state: Filter, at: float, now: float) -> TimeForecast:
        clock = week_clock(np.array(state["hours"], float), np.array(state["days"], float))
        return _forecast(np.array(state["log_rates"]), clock, state["utc_offset_s"], at, max(at, now))


def _forecast(log_rates: Floats, clock: Floats, offset_s: float, at: float, now: float) -> TimeForecast:
    at_h = local_h(float(at), float(offset_s))
    median_h, p10_h, p90_h, *within = outlook(log_rates, clock, at_h, (now - at) / 3600).tolist()
    return TimeForecast(now + median_h * 3600, now + p10_h * 3600, now + p90_h * 3600, tuple(within))


def utc_offset_s(situation: Situation) -> float:
    offset = datetime.fromtimestamp(situation.at, situation.zone).utcoffset()
    return offset.total_seconds() if offset else 0.0


@kernel
def usual_log_gap(regression: Floats, features: Floats) -> float:
    return float(regression[0] + kalman.predict(regression[1:], features))


@kernel
def effect_values(features: Floats, expected: float) -> Floats:
    """The values of `EFFECTS`."""
    values = np.empty(len(features) + 2)
    for i in range(len(features)):
        values[i] = features[i]
    values[-2] = expected - TYPICAL_LOG_GAP
    values[-1] = values[-2] ** 2 / 2
    return values


@kernel
def _log_rates(baseline: Floats, effects: Floats, features: Floats, expected: float) -> Floats:
    values, log_rates = effect_values(features, expected), np.empty(STRETCHES)
    for i in range(STRETCHES):
        log_rate = baseline[i] + kalman.predict(effects[i], values)
        log_rates[i] = rounded(min(max(log_rate, LOG_RATE_RANGE[0]), LOG_RATE_RANGE[1]), 1e2)
    return log_rates
