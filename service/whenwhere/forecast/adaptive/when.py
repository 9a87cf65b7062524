"""When a person will next meet: a Kalman filter on their log gaps."""

from math import exp, log

import numpy as np
from pydantic import BaseModel, ConfigDict

from whenwhere.forecast import kalman
from whenwhere.forecast.model import Filter, Situation, TimeForecast
from whenwhere.messages.outputs import HORIZONS_S


class WhenWeights(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    level: float = 3.0
    scale: float = 1.1


class WhenModel:
    def __init__(self, weights: WhenWeights) -> None:
        self._weights = weights

    def forecast(self, state: Filter, situation: Situation) -> TimeForecast:
        level = np.array(state.get("coefficients", [self._weights.level]))
        covariance = np.array(state.get("covariance", [[1.0]]))
        if situation.gap_h is not None:
            kalman.update(level, covariance, np.ones(1), log(situation.gap_h), 3.5, np.full(1, 0.1))
        state.update(coefficients=level.tolist(), covariance=covariance.tolist())
        return self.remaining(state, situation.at, situation.at)

    def remaining(self, state: Filter, at: float, now: float) -> TimeForecast:
        median_s, scale = 3600 * exp(state["coefficients"][0]), self._weights.scale

        def survival(time: float) -> float:
            return float(1 / (1 + ((time - at) / median_s) ** (1 / scale)))

        left = survival(now)
        time, p10, p90 = (at + median_s * (1 / (left * s) - 1) ** scale for s in (0.5, 0.9, 0.1))
        return TimeForecast(time, p10, p90, tuple(1 - survival(now + h) / left for h in HORIZONS_S.values()))
