"""The distribution of a gap. The rate of meeting is constant within each stretch of time since the last
meeting, measured on the person's clock: a piecewise exponential model."""

from math import exp, expm1, log1p

import numpy as np

from whenwhere.common.arrays import Floats
from whenwhere.common.compiling import kernel
from whenwhere.forecast.model import MIN_GAP_H
from whenwhere.forecast.when.clock import WEEK_H, reading, time_of
from whenwhere.messages.outputs import HORIZONS_S

EDGES_H = np.array([0, *2.0 ** np.arange(-2, 13)])
"""Stretches double, from a quarter of an hour to 171 days. After that the last rate fades."""
STRETCHES = len(EDGES_H) - 1
AGAIN_H = 120 * 24
"""To meet again, as the quantiles assume, is to meet within this time."""
QUANTILES = (0.5, 0.1, 0.9)
HORIZONS_H = tuple(horizon_s / 3600 for horizon_s in HORIZONS_S.values())


@kernel
def outlook(log_rates: Floats, clock: Floats, at_h: float, waited_h: float) -> Floats:
    """The `QUANTILES` of the further wait in hours, then the chances within `HORIZONS_H`.

    `at_h` is the `local_h` of the last meeting, and there has been none in the `waited_h` since.
    """
    now_h = at_h % WEEK_H + waited_h
    starts, rates = np.empty(STRETCHES + 1), np.empty(STRETCHES)
    fading = EDGES_H[-1] / max(waited_h, EDGES_H[-1])
    for i in range(STRETCHES):
        starts[i] = reading(clock, now_h + max(EDGES_H[i] - waited_h, 0.0))
        rates[i] = exp(log_rates[i]) * fading
    starts[STRETCHES] = np.inf

    answers = np.empty(len(QUANTILES) + len(HORIZONS_H))
    again = _chance(starts, rates, reading(clock, now_h + AGAIN_H))
    for i, quantile in enumerate(QUANTILES):
        answers[i] = max(time_of(clock, _reached(starts, rates, quantile * again)) - now_h, MIN_GAP_H)
    for i, horizon_h in enumerate(HORIZONS_H):
        answers[len(QUANTILES) + i] = _chance(starts, rates, reading(clock, now_h + horizon_h))
    return answers


@kernel
def _chance(starts: Floats, rates: Floats, shown: float) -> float:
    """Of a meeting by the time the clock shows this."""
    hazard = 0.0
    for i in range(STRETCHES):
        hazard += rates[i] * max(min(shown, starts[i + 1]) - starts[i], 0.0)
    return -expm1(-hazard)


@kernel
def _reached(starts: Floats, rates: Floats, chance: float) -> float:
    """The inverse of `_chance`."""
    hazard = -log1p(-chance)
    for i in range(STRETCHES):
        whole = rates[i] * (starts[i + 1] - starts[i])
        if whole >= hazard:
            break
        hazard -= whole
    return float(starts[i] + hazard / rates[i])
