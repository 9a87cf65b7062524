"""Joins the three parts of the adaptive model."""

import numpy as np

from whenwhere.forecast.adaptive.when import WhenModel
from whenwhere.forecast.model import Companions, Filter, Forecast, Situation, TimeForecast
from whenwhere.forecast.weights import Weights
from whenwhere.settings import ModelSettings


class AdaptiveModel:
    friend_records = 64

    def __init__(self, settings: ModelSettings, weights: Weights) -> None:
        self._top = settings.top_places
        self._when = WhenModel(weights.when)

    def choose_friends(self, friends: list[str], companions: Companions) -> list[str]:
        return sorted(companions)[:16]

    def forecast(self, state: Filter, situation: Situation) -> Forecast:
        places, counts = np.unique(situation.history["place"], return_counts=True)
        best = np.argsort(-counts, kind="stable")[: self._top]
        shares = counts[best] / (counts.sum() + 1)
        when = self._when.forecast(state, situation)
        return Forecast(when, places[best], shares, np.zeros(len(best), np.uint8), [])

    def remaining(self, state: Filter, at: float, now: float) -> TimeForecast:
        return self._when.remaining(state, at, now)
