"""The distribution of a gap. Apart from the turns of routines, the rate of meeting is constant within each stretch of
time since the last meeting, measured on the person's clock: a piecewise exponential model."""

from math import exp, expm1, log1p
from typing import Any

import numpy as np

from whenwhere.common.arrays import Floats, Records
from whenwhere.common.compiling import helper, kernel
from whenwhere.forecast.model import MIN_GAP_H
from whenwhere.forecast.when.clock import reading, time_of
from whenwhere.messages.outputs import HORIZONS_S

EDGES_H = np.array([0, *2.0 ** np.arange(-2, 13)])
"""Stretches double, from a quarter of an hour to 171 days. After that the last rate fades."""
STRETCHES = len(EDGES_H) - 1
AGAIN_H = 120 * 24
"""To meet again, as the quantiles assume, is to meet within this time."""
QUANTILES = (0.5, 0.1, 0.9)
HORIZONS_H = tuple(horizon_s / 3600 for horizon_s in HORIZONS_S.values())
ANSWERS = len(QUANTILES) + len(HORIZONS_H) + 1
_SCALE_OF_SPREAD = 0.55
"""A turn's time is logistic, whose scale is this much of its standard deviation."""


@kernel
def outlook(log_rates: Floats, clock: Floats, slots: Records, now_h: float, waited_h: float) -> tuple[Floats, Floats]:
    """The `QUANTILES` of the further wait in hours, the chances within `HORIZONS_H`, and that of meeting again. Also,
    for each of the routines' `slots`, the chance that it is the next meeting if there is one.

    `now_h` is a `local_h`, and there has been no meeting in the last `waited_h`.
    """
    starts, rates = np.empty(STRETCHES + 1), np.empty(STRETCHES)
    fading = EDGES_H[-1] / max(waited_h, EDGES_H[-1])
    for i in range(STRETCHES):
        starts[i] = reading(clock, now_h + max(EDGES_H[i] - waited_h, 0.0))
        rates[i] = exp(log_rates[i]) * fading
    starts[STRETCHES] = np.inf
    answers, shares = np.empty(ANSWERS), np.empty(len(slots))
    answers[-1] = again = _chance(starts, rates, clock, slots, now_h, now_h + AGAIN_H)
    for i, quantile in enumerate(QUANTILES):
        low, high = now_h, min(time_of(clock, _reached(starts, rates, quantile * again)), now_h + AGAIN_H)
        while len(slots) and high - low > MIN_GAP_H / 2:
            middle = (low + high) / 2
            is_past = _chance(starts, rates, clock, slots, now_h, middle) >= quantile * again
            low, high = (low, middle) if is_past else (middle, high)
        answers[i] = max(high - now_h, MIN_GAP_H)
    for i, horizon_h in enumerate(HORIZONS_H):
        answers[len(QUANTILES) + i] = _chance(starts, rates, clock, slots, now_h, now_h + horizon_h)
    unmet = 1 / again
    for i, slot in enumerate(slots):
        chance = 1 - _missed(slot, np.inf) / _missed(slot, now_h)
        shares[i] = unmet * chance * exp(-_hazard(starts, rates, reading(clock, max(slot["hour"], now_h))))
        unmet *= 1 - chance
    return answers, shares


@helper
def share_by(hour: float, spread_h: float, time_h: float) -> float:
    """Of the meetings at a routine's turn, those that have begun by then."""
    scaled = (time_h - hour) / (_SCALE_OF_SPREAD * spread_h)
    return 0.0 if scaled < -20 else 1.0 if scaled > 20 else 1 / (1 + exp(-scaled))


@helper
def _missed(slot: Any, time_h: float) -> float:
    return float(1 - slot["chance"] * share_by(slot["hour"], slot["spread_h"], time_h))


@helper
def _chance(starts: Floats, rates: Floats, clock: Floats, slots: Records, now_h: float, time_h: float) -> float:
    """Of a meeting by then."""
    chance = -expm1(-_hazard(starts, rates, reading(clock, time_h)))
    for slot in slots:
        chance += (1 - chance) * (1 - _missed(slot, time_h) / _missed(slot, now_h))
    return chance


@helper
def _hazard(starts: Floats, rates: Floats, shown: float) -> float:
    hazard = 0.0
    for i in range(STRETCHES):
        hazard += rates[i] * max(min(shown, starts[i + 1]) - starts[i], 0.0)
    return hazard


@helper
def _reached(starts: Floats, rates: Floats, chance: float) -> float:
    """What the clock shows when the rates alone have given that chance."""
    hazard = -log1p(-chance)
    for i in range(STRETCHES):
        whole = rates[i] * (starts[i + 1] - starts[i])
        if whole >= hazard:
            break
        hazard -= whole
    return float(starts[i] + hazard / rates[i])
