"""Joins the paper's time forecast and its ranking."""

from collections.abc import Sequence
from statistics import fmean
from typing import cast

from whenwhere.common.arrays import Records
from whenwhere.forecast.history import MEETINGS_KEPT
from whenwhere.forecast.model import Filter, Forecast, Situation, TimeForecast
from whenwhere.forecast.paper.arma import Arma, advance, next_gap_h
from whenwhere.forecast.paper.ranking import candidates
from whenwhere.forecast.routines import NO_ROUTINES, Routines
from whenwhere.settings import ModelSettings

# statsmodels takes over a second to import, which only this model should pay.
lazy from whenwhere.forecast.paper.start import start

FIRST_GAP_H = 24.0
"""The paper has no forecast for a first meeting, and every meeting needs one."""


class PaperModel:
    """Forecasts the mean gap until there are enough gaps for the fit, and for good if the fit fails."""

    friends_read: int | None = None

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self.friend_records = settings.history_visits + MEETINGS_KEPT

    def use(self, weights: object) -> None:
        """It has none."""

    def routines(self, history: Records, now: float, offset_s: float, here: int) -> Routines:
        return NO_ROUTINES

    def forecast(self, states: Sequence[Filter], situations: Sequence[Situation]) -> list[Forecast]:
        return list(map(self._forecast, states, situations, strict=True))

    def forecast_time(self, state: Filter, situation: Situation) -> TimeForecast:
        if situation.gap_h is not None:
            self._learn(state, situation.gap_h)
        return self.remaining(state, situation.met_at, situation.at)

    def remaining(self, state: Filter, at: float, now: float) -> TimeForecast:
        """A point has no tail to condition on, so once it has passed the same wait starts again from now."""
        gap_h = next_gap_h(cast(Arma, state)) if "orders" in state else state.get("mean", FIRST_GAP_H)
        gap_s = gap_h * 3600
        return TimeForecast(at + gap_s if at + gap_s > now else now + gap_s)

    def _forecast(self, state: Filter, situation: Situation) -> Forecast:
        had_failed, when = "fit_failed" in state, self.forecast_time(state, situation)
        (found, _), xi = candidates(situation, when.time, self._settings), self._settings.paper_xi
        best = found.ranked(xi, self._settings.top_places)
        return Forecast(
            when,
            found.places[best],
            found.scores(xi)[best],
            found.reasons(xi)[best],
            [],
            fit_failed="fit_failed" in state and not had_failed,
        )

    def _learn(self, state: Filter, gap_h: float) -> None:
        if "orders" in state:
            advance(cast(Arma, state), gap_h)
        elif "fit_failed" in state:
            state["count"] += 1
            state["mean"] += (gap_h - state["mean"]) / state["count"]
        else:
            state["gaps"] = [gap_h, *state.get("gaps", [])]
            state["mean"] = fmean(state["gaps"])
            if len(state["gaps"]) >= self._settings.paper_fit_gaps:
                _fit(state)


def _fit(state: Filter) -> None:
    gaps_h = state.pop("gaps")
    state.update(start(gaps_h[::-1]) or {"fit_failed": True, "count": len(gaps_h)})
