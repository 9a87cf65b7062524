"""Joins the parts of the adaptive model."""

from datetime import tzinfo
from math import exp, expm1
from typing import NamedTuple

import numpy as np

from whenwhere.common.arrays import Floats, Ints, Records
from whenwhere.forecast.asking import Window, chance_features, routine_chances, steady_meetings
from whenwhere.forecast.coefficients import logistic
from whenwhere.forecast.company.ranking import company_features, likely_company
from whenwhere.forecast.evidence import friends_of
from whenwhere.forecast.model import Filter, Forecast, Situation, TimeForecast
from whenwhere.forecast.routines import Routines, find_routines
from whenwhere.forecast.trials import ROWS, CompanyTrial, Trial
from whenwhere.forecast.weights import Weights
from whenwhere.forecast.when.model import Timing, WhenModel
from whenwhere.forecast.where.ranking import Candidates, candidates, rank, summarise
from whenwhere.places.local_time import utc_offset_s
from whenwhere.settings import ModelSettings

_NOWHERE = np.zeros(0, np.int64), np.zeros(0)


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


class AdaptiveModel:
    friend_records = 128
    friends_read: int | None = 12

    def __init__(self, settings: ModelSettings, weights: Weights) -> None:
        self._top = settings.top_places
        self.use(weights)

    def use(self, weights: Weights) -> None:
        self._when, self._routine = WhenModel(weights.when), weights.routine.vector()
        self._where, self._company = weights.where.matrix(), weights.company.vector()
        self._trust = weights.where.trust
        self._asked = weights.asked

    def routines(self, history: Records, now: float, zone: tzinfo, here: int) -> Routines:
        return find_routines(history, now, utc_offset_s(now, zone), here, self._routine)

    def forecast(self, state: Filter, situation: Situation) -> Forecast:
        return self._rank(situation, self._when.forecast(state, situation))

    def revise(self, state: Filter, situation: Situation, met_at: float) -> Forecast:
        return self._rank(situation, self._when.revise(state, situation, met_at))

    def remaining(self, state: Filter, at: float, now: float) -> TimeForecast:
        return self._when.remaining(state, at, now).when

    def answer(self, situation: Situation, window: Window, friend: str | None) -> Answer:
        """A friend who is named must be among the situation's."""
        asked, routines = self._asked, situation.routines
        friends, hours = friends_of(situation, friend), self._when.hours_in(situation, window.start, window.end)
        features = chance_features(situation, friends, window, hours)
        meetings = exp(min(float(features @ asked.chance.vector()), 5))
        company = company_features(situation, friends, meetings)
        scores, usual = company @ asked.company.vector(), routine_chances(situation, window, friend)
        others = -expm1(-meetings) * (1 if friend is None else logistic(scores[list(situation.friends).index(friend)]))
        others = max(others, -expm1(-steady_meetings(situation, hours, friend)))
        # Given a meeting then, a weak routine says less of its place than its share of the chance would have it.
        shares = usual * routines.found["chance"]
        shares /= others + shares.sum()
        found = candidates(situation, friends, window.middle - situation.at, (window.end - window.start) / 2)
        weights = np.array([asked.where.vector()] * 2)
        places, chances, reasons = rank(*found, weights, 1.0, *_routine_places(routines, shares), self._top)
        listed = likely_company(situation, scores, shares, friend, all_friends=True)
        forecast = Forecast(TimeForecast(window.middle), places, asked.trust.applied(chances), reasons, listed)
        seen = Seen(features, list(situation.friends), company, usual, found, chances.item(0))
        return Answer(float(1 - (1 - others) * np.prod(1 - usual)), forecast, seen)

    def _rank(self, situation: Situation, timing: Timing) -> Forecast:
        friends, routines = friends_of(situation), situation.routines
        found, company = candidates(situation, friends), company_features(situation, friends)
        usual = _routine_places(routines, shares := timing.shares[: len(routines.found)])
        places, chances, reasons = rank(*found, self._where, timing.within_a_day, *usual, self._top)
        forecast = Forecast(
            timing.when,
            places,
            self._trust.applied(chances),
            reasons,
            likely_company(situation, company @ self._company, shares),
        )
        if not timing.wait:
            return forecast
        likeliest, options = summarise(*found, self._where, timing.within_a_day)
        trial = Trial(
            timing.wait,
            routines.found["place"].tolist(),
            likeliest.tobytes(),
            options.astype(ROWS).tobytes(),
            (places.item(0), chances.item(0)),
        )
        rows = {
            one: row.tobytes()
            for one, row in zip(situation.friends, company.astype(ROWS), strict=True)
            if one in situation.companions
        }
        return forecast._replace(
            trials=(trial, CompanyTrial(situation.seq, timing.wait.importance / (situation.size - 1 or 1), rows))
        )


def _routine_places(routines: Routines, shares: Floats) -> tuple[Ints, Floats]:
    """The places of the routines' meetings, each with its part of its routine's share."""
    if not len(shares):
        return _NOWHERE
    labels = routines.labels[is_usual := routines.labels >= 0]
    return routines.places[is_usual], (shares / np.bincount(labels, minlength=len(shares)))[labels]
