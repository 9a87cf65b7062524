"""Fits the accuracy curve to a population, as the paper cited in `curve.py` does."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from whenwhere.errors import UserError
from whenwhere.forecast.predictability.curve import AccuracyCurve
from whenwhere.forecast.predictability.measure import CURVE_VISITS
from whenwhere.messages.inputs import CheckIn
from whenwhere.offline.places import places_of
from whenwhere.offline.study.bins import MIN_PEOPLE, Bin, bin_people
from whenwhere.offline.study.people import Subject, measure_people
from whenwhere.offline.study.spread_fits import SpreadFit, fit_spreads
from whenwhere.settings import EngineSettings

MIN_BINS = 12
"""Twice the coefficients of the largest fit."""

_FEWER_DAYS = (120, 90, 60, 30, 14, 7, 1)


class Study(NamedTuple):
    people: list[Subject]
    bins: list[Bin]
    spreads: list[SpreadFit]
    curve: AccuracyCurve
    """With the σ(s) of lowest BIC. By MSE the sum of two Gaussians would always beat one."""


def study(everyone: list[Subject], min_active_days: int) -> Study:
    """The study of those who were active on enough days."""

    def active(days: int) -> list[Subject]:
        return [person for person in everyone if person.active_days >= days]

    try:
        return _fit(active(min_active_days), f"at least {min_active_days} active days")
    except UserError as error:
        filled = {days: len(bin_people(active(days))) for days in _FEWER_DAYS}
        # Suggest a filter that leaves most of the bins, not one that barely passes.
        enough = [days for days, bins in filled.items() if bins >= max(MIN_BINS, 0.8 * filled[1])]
        if not enough:
            raise UserError(f"{error}; no --min-active-days gives that, so it needs more people") from None
        days = enough[0]
        raise UserError(f"{error}; --min-active-days {days} keeps {len(active(days)):,}") from None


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
