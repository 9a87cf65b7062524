"""Joins the parts of the adaptive model."""

from collections.abc import Sequence
from math import exp, expm1
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Floats, Ints, Records
from whenwhere.common.compiling import is_compiled, kernel
from whenwhere.forecast.asking import Window, chance_features, routine_chances, steady_meetings
from whenwhere.forecast.cases import Cases, friends_of
from whenwhere.forecast.coefficients import logistic
from whenwhere.forecast.company.ranking import COLUMNS, company_chances, company_features, likeliest
from whenwhere.forecast.model import Filter, Forecast, Situation, TimeForecast
from whenwhere.forecast.routines import Routines, find_routines
from whenwhere.forecast.trials import ROWS, CompanyTrial, Trial
from whenwhere.forecast.weights import Weights
from whenwhere.forecast.when.model import Timings, WhenModel, remaining
from whenwhere.forecast.where.features import weekend_chance
from whenwhere.forecast.where.ranking import (
    OPTIONS,
    SOON_S,
    SUMMARISED,
    Candidates,
    candidates,
    rank,
    softmaxes,
    summarise,
)
from whenwhere.places.local_time import WEEK_H, hour_of_week, local_h
from whenwhere.settings import ModelSettings

_FRIENDS_READ, _FRIEND_RECORDS = 12, 128


class Seen(NamedTuple):
    """The features behind an answer."""

    chance: Floats
    friends: list[str]
    company: Floats
    """A row for each of those."""
    routines: Floats
    """The chance of each, with the friend if one was named."""
    candidates: Candidates
    first_stated: float
    """The first place's probability, before `Trust` had its say."""


class Answer(NamedTuple):
    probability: float
    forecast: Forecast
    """Given that they meet. Its time means nothing."""
    seen: Seen


class _Rankings(NamedTuple):
    """A row for each case, and then for each of their ties."""

    found: Ints
    """How many candidates there were. Rows are filled no further."""
    places: Ints
    probabilities: Floats
    reasons: NDArray[np.uint8]
    first_stated: Floats
    likeliest: Ints
    options: NDArray[np.float32]
    """These three, and `company`, are for a `Trial`."""
    chances: Floats
    company: Floats

    @classmethod
    def blank(cls, count: int, top: int, ties: int) -> _Rankings:
        return cls(
            np.empty(count, np.int64),
            np.empty((count, top), np.int64),
            np.empty((count, top)),
            np.empty((count, top), np.uint8),
            np.empty(count),
            np.empty((count, SUMMARISED), np.int64),
            np.zeros((count, *OPTIONS), np.float32),
            np.zeros(ties),
            np.zeros((ties, COLUMNS)),
        )


class AdaptiveModel:
    friend_records = _FRIEND_RECORDS
    friends_read: int | None = _FRIENDS_READ

    def __init__(self, settings: ModelSettings, weights: Weights) -> None:
        self._top = settings.top_places
        self.use(weights)

    def use(self, weights: Weights) -> None:
        self._when, self._routine = WhenModel(weights.when), weights.routine.vector()
        self._weights = weights.where.matrix(), weights.where.trust.vector(), weights.company.vector()
        self._asked = weights.asked

    def routines(self, history: Records, now: float, offset_s: float, here: int) -> Routines:
        return find_routines(history, now, offset_s, here, self._routine)

    def forecast(self, states: Sequence[Filter], situations: Sequence[Situation]) -> list[Forecast]:
        cases = Cases.of(situations)
        return self.rank(situations, cases, self._when.forecast(states, situations, cases))

    def rank(self, situations: Sequence[Situation], cases: Cases, timings: Timings) -> list[Forecast]:
        out = _Rankings.blank(len(situations), self._top, len(cases.ties.items))
        _rank_all(cases, timings.within_a_day, timings.shares, *self._weights, out)
        chances, bounds, forecasts = out.chances.tolist(), cases.ties.bounds.tolist(), []
        rows = out.company.astype(ROWS).view(f"V{COLUMNS * ROWS().itemsize}").ravel()
        for i, (one, found, wait) in enumerate(zip(situations, out.found.tolist(), timings.waits, strict=True)):
            places, friends, trials = out.places[i, :found], one.friends.ids, None
            if wait:
                trial = Trial(
                    wait,
                    one.routines.found["place"].tolist(),
                    out.likeliest[i, :found].tobytes(),
                    out.options[i, : found + 3].astype(ROWS).tobytes(),
                    (places.item(0), out.first_stated.item(i)),
                )
                met = rows[bounds[i] : bounds[i] + min(len(one.companions), _FRIENDS_READ, len(friends))].tolist()
                importance = wait.importance / (one.size - 1 or 1)
                trials = trial, CompanyTrial(one.seq, importance, dict(zip(friends, met, strict=False)))
            company = likeliest(friends, chances[bounds[i] : bounds[i + 1]])
            forecasts.append(
                Forecast(
                    timings.whens[i], places, out.probabilities[i, :found], out.reasons[i, :found], company, trials
                )
            )
        return forecasts

    @staticmethod
    def is_compiled() -> bool:
        return is_compiled(_rank_all)

    def remaining(self, state: Filter, at: float, now: float) -> TimeForecast:
        return remaining(state, at, now)

    def answer(self, situation: Situation, window: Window, friend: str | None) -> Answer:
        """A friend who is named must be among the situation's."""
        asked, routines, cases = self._asked, situation.routines, Cases.of([situation])
        cases.ties.items["is_named"] = [one == friend for one in situation.friends.ids]
        friends = friends_of(cases, 0, _FRIENDS_READ, _FRIEND_RECORDS)
        chosen = [situation.friends.ids[number] for number in friends.ties["number"].tolist()]
        hours = self._when.hours_in(situation, window.start, window.end)
        features = chance_features(situation, friends, window, hours)
        meetings = exp(min(float(features @ asked.chance.vector()), 5))
        company, weights = company_features(cases, 0, friends, meetings), asked.company.vector()
        usual = routine_chances(situation, window, friend)
        others = -expm1(-meetings) * (1 if friend is None else logistic(company[chosen.index(friend)] @ weights))
        others = max(others, -expm1(-steady_meetings(situation, hours, friend)))
        # Given a meeting then, a weak routine says less of its place than its share of the chance would have it.
        shares = usual * routines.found["chance"]
        shares /= others + shares.sum()
        aim = int(window.middle - situation.at), int((window.end - window.start) / 2)
        found = candidates(cases, 0, friends, aim, weekend_chance(hour_of_week(window.middle, situation.zone), True))
        where, out = np.array([asked.where.vector()] * 2), _Rankings.blank(1, self._top, 0)
        listed = out.places[0], out.probabilities[0], out.reasons[0]
        first = rank(cases, 0, found, softmaxes(found, where), where, asked.trust.vector(), 1.0, shares, *listed)
        chances = company_chances(cases, 0, friends, company, weights, shares, True)
        places, probabilities, reasons = (row[: len(found.tallies)] for row in listed)
        companions = likeliest(situation.friends.ids, chances.tolist())
        forecast = Forecast(TimeForecast(window.middle), places, probabilities, reasons, companions)
        seen = Seen(features, chosen, company, usual, found, first)
        return Answer(float(1 - (1 - others) * np.prod(1 - usual)), forecast, seen)


@kernel(nogil=True)
def _rank_all(
    cases: Cases, within_a_day: Floats, shares: Floats, where: Floats, trust: Floats, company: Floats, out: _Rankings
) -> None:
    for i, case in enumerate(cases.rows):
        friends = friends_of(cases, i, np.int64(_FRIENDS_READ), np.int64(_FRIEND_RECORDS))
        weekend = weekend_chance(int(local_h(case["at"], case["offset_s"])) % WEEK_H, False)
        found = candidates(cases, i, friends, (np.int64(SOON_S), np.int64(0)), weekend)
        parts, listed = softmaxes(found, where), (out.places[i], out.probabilities[i], out.reasons[i])
        out.found[i] = len(found.tallies)
        out.first_stated[i] = rank(cases, i, found, parts, where, trust, within_a_day[i], shares[i], *listed)
        if case["importance"]:
            summarise(found, parts, where, within_a_day[i], out.likeliest[i], out.options[i])
        rows, start = company_features(cases, i, friends, 0.0), cases.ties.bounds[i]
        for number, chance in enumerate(company_chances(cases, i, friends, rows, company, shares[i], np.bool_(False))):
            out.chances[start + number] = chance
        for number, tie in enumerate(friends.ties):
            for column in range(COLUMNS):
                out.company[start + tie["number"], column] = rows[number, column]
