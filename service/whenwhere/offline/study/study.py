"""Fits the accuracy curve to a population, as the paper cited in `curve.py` does."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from whenwhere.errors import UserError
from whenwhere.forecast.predictability.curve import AccuracyCurve
from whenwhere.forecast.predictability.measure import CURVE_VISITS, MARKOV_VISITS
from whenwhere.messages.inputs import CheckIn
from whenwhere.offline.places import places_of
from whenwhere.offline.study.bins import MIN_PEOPLE, Bin, bin_people
from whenwhere.offline.study.people import Subject, measure_people
from whenwhere.offline.study.spread_fits import SpreadFit, fit_spreads
from whenwhere.settings import EngineSettings

MIN_BINS = 12
"""Twice the coefficients of the largest fit."""

ENOUGH_BINS = 30
"""With fewer, the curve rests on a narrow range of entropy, or on a few people in each part of it."""
PAPER_DAYS = 150
_FILTERS = (PAPER_DAYS, 120, 90, 60, 30, 14, 7, 1)


class Study(NamedTuple):
    people: list[Subject]
    bins: list[Bin]
    spreads: list[SpreadFit]
    curve: AccuracyCurve
    """With the σ(s) of lowest BIC. By MSE the sum of two Gaussians would always beat one."""


def default_days(everyone: list[Subject]) -> int:
    """The strictest filter, up to the paper's, that fills enough bins, or else nearly all that can be filled."""
    filled = {days: len(bin_people(_active(everyone, days))) for days in _FILTERS}
    wanted = ENOUGH_BINS if filled[1] >= ENOUGH_BINS else max(MIN_BINS, 0.8 * filled[1])
    return next((days for days in _FILTERS if filled[days] >= wanted), 1)


def study(everyone: list[Subject], min_active_days: int) -> Study:
    """The study of those who were active on enough days."""
    try:
        return _fit(
            _active(everyone, min_active_days),
            f"at least {min_active_days} active days" if min_active_days > 1 else f"at least {MARKOV_VISITS} visits",
        )
    except UserError as error:
        if len(bin_people(everyone)) < MIN_BINS:
            raise UserError(f"{error}; it needs more people, as a rule several hundred") from None
        days = default_days(everyone)
        raise UserError(f"{error}; --min-active-days {days} keeps {len(_active(everyone, days)):,}") from None


def _active(everyone: list[Subject], days: int) -> list[Subject]:
    return [person for person in everyone if person.active_days >= days]


def fit_curve(check_ins: Iterable[CheckIn], settings: EngineSettings) -> AccuracyCurve:
    """The curve for predictions: fitted to the people who get one, measured as the service measures them."""
    everyone = measure_people(check_ins, places_of(settings), settings.history_visits)
    people = [person for person in everyone if person.visits >= CURVE_VISITS]
    return _fit(people, f"at least {CURVE_VISITS} check-ins").curve


def _fit(people: list[Subject], condition: str) -> Study:
    bins = bin_people(people)
    if len(bins) < MIN_BINS:
        raise UserError(
            f"too little data for an accuracy curve: it takes {MIN_BINS} entropy bins of {MIN_PEOPLE} people "
            f"or more, and the {len(people):,} with {condition} fill {len(bins)}"
        )
    s = np.array([one.entropy for one in bins])
    means, stds = np.array([one.gaussian for one in bins]).T
    slope, intercept = np.polyfit(s, means, 1).round(6)
    spreads = fit_spreads(s, stds)
    best = min(spreads, key=lambda fit: fit.bic)
    curve = AccuracyCurve(
        intercept=intercept,
        slope=slope,
        std_shape=best.shape,
        std_coefficients=best.coefficients,
        min_entropy=s[0],
        max_entropy=s[-1],
    )
    return Study(people, bins, spreads, curve)
