"""Learns the time forecast's weights from a replay. On thin data they stay near the prior ones."""

from typing import NamedTuple

import numpy as np

from whenwhere.common.arrays import Floats, Ints
from whenwhere.forecast.model import Situation
from whenwhere.forecast.when.clock import day_number, local_h, personal_days, personal_hours, week_clock
from whenwhere.forecast.when.features import describe
from whenwhere.forecast.when.model import effect_values, utc_offset_s
from whenwhere.forecast.when.weights import EFFECTS, REGRESSORS, WhenWeights
from whenwhere.offline.fitting.when_filter import expectations, fit_dynamics, fit_regression
from whenwhere.offline.fitting.when_rates import exposures, fit_rates

PRIOR_MEETINGS = 300
"""The prior weights count for as much as this many meetings."""


class Case(NamedTuple):
    """A forecast to be made, and the gap that ended at it."""

    at: float
    at_h: float
    previous: int
    """The person's case before, or -1."""
    gap_h: float
    features: Floats
    hour_counts: Floats
    day_counts: Floats


class WhenFitter:
    def __init__(self, prior: WhenWeights) -> None:
        self._prior = prior
        self._cases: list[Case] = []
        self._latest: dict[str, int] = {}

    def observe(self, situation: Situation) -> None:
        """Call for every membership, in the order of the replay."""
        at, offset_s = situation.at, utc_offset_s(situation)
        previous = self._latest.get(situation.user_id, -1)
        self._latest[situation.user_id] = len(self._cases)
        described = describe(situation.history, offset_s, situation.friend_count)
        self._cases.append(Case(at, local_h(at, offset_s), previous, situation.gap_h or np.nan, *described))

    def fit(self, end_s: float) -> WhenWeights:
        """The data ends at `end_s`: each person's last gap is known only to have lasted that long."""
        if not self._cases:
            return self._prior
        prior = self._prior
        at, at_h, previous, gap_h, features, hour_counts, day_counts = map(np.array, zip(*self._cases, strict=True))
        weights, follows = _importance(at), previous >= 0
        wait_h, ended = np.maximum(end_s - at, 0) / 3600, np.zeros(len(at), bool)
        wait_h[previous[follows]], ended[previous[follows]] = gap_h[follows], True
        prior_share = PRIOR_MEETINGS / (PRIOR_MEETINGS + follows.sum())

        hour = at_h.astype(np.int64)
        hours = _profile(hour % 24, weights, prior.hours)
        days = _profile(day_number(hour) % 7, weights, prior.days)
        design = np.column_stack([np.ones(len(at)), features])
        regression = fit_regression(design[ended], np.log(wait_h[ended]), weights[ended], prior, prior_share)
        series = previous, np.log(gap_h), design @ regression
        dynamics = fit_dynamics(series, weights, prior.dynamics())

        values = np.array(list(map(effect_values, features, expectations(*series, *dynamics))))
        clocks = (
            week_clock(personal_hours(hours, by_hour), personal_days(days, by_day))
            for by_hour, by_day in zip(hour_counts, day_counts, strict=True)
        )
        exposure_h, met = exposures(clocks, at_h, wait_h, ended)
        log_rates, effects = fit_rates(values, exposure_h, met, weights, prior, prior_share)
        return WhenWeights(
            hours=hours.tolist(),
            days=days.tolist(),
            usual=dict(zip(REGRESSORS, regression.round(3).tolist(), strict=True)),
            log_rates=log_rates.round(3).tolist(),
            effects=dict(zip(EFFECTS, effects.round(3).tolist(), strict=True)),
            **dynamics._asdict(),
        )


def _importance(at: Floats) -> Floats:
    """Meetings in a rush count less, so that one festival does not set the weights for a whole year."""
    times = np.sort(at)
    past_day = np.searchsorted(times, at, "right") - np.searchsorted(times, at - 86_400)
    busy_day = np.quantile(np.unique(at // 86_400, return_counts=True)[1], 0.9)
    return np.minimum(busy_day / past_day, 1.0) ** 0.5


def _profile(slots: Ints, weights: Floats, prior: list[float]) -> Floats:
    counts = np.bincount(slots, weights, len(prior)) + np.array(prior) * (PRIOR_MEETINGS / sum(prior))
    profile: Floats = np.maximum(counts / counts.mean(), 0.01).round(3)
    return profile
