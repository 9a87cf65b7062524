"""Joins the three parts of the adaptive model."""

from whenwhere.forecast.company.ranking import likely_company
from whenwhere.forecast.company.ties import Companions, closest
from whenwhere.forecast.evidence import friends_of
from whenwhere.forecast.model import Filter, Forecast, Situation, TimeForecast
from whenwhere.forecast.weights import Weights
from whenwhere.forecast.when.model import WhenModel
from whenwhere.forecast.where.ranking import candidates, rank
from whenwhere.messages.outputs import HORIZONS_S
from whenwhere.settings import ModelSettings

FRIENDS_READ = 8
"""Reading every friend ranks hardly any better, and each costs a read from the store."""
_A_DAY = list(HORIZONS_S).index("24h")


class AdaptiveModel:
    friend_records = 128

    def __init__(self, settings: ModelSettings, weights: Weights) -> None:
        self._top = settings.top_places
        self._when = WhenModel(weights.when)
        self._where = weights.where.matrix()
        self._company = weights.company.vector()

    def choose_friends(self, friends: list[str], companions: Companions) -> list[str]:
        return closest(companions, friends, FRIENDS_READ)

    def forecast(self, state: Filter, situation: Situation) -> Forecast:
        return self._rank(situation, self._when.forecast(state, situation))

    def revise(self, state: Filter, situation: Situation, met_at: float) -> Forecast:
        return self._rank(situation, self.remaining(state, met_at, situation.at))

    def remaining(self, state: Filter, at: float, now: float) -> TimeForecast:
        return self._when.remaining(state, at, now)

    def _rank(self, situation: Situation, when: TimeForecast) -> Forecast:
        assert when.within is not None
        friends = friends_of(situation)
        tallies, features = candidates(situation, friends)
        places, probabilities, reasons = rank(tallies, features, self._where, when.within[_A_DAY], self._top)
        return Forecast(when, places, probabilities, reasons, likely_company(situation, friends, self._company))
