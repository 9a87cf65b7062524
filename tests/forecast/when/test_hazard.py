import numpy as np
import pytest
from scipy.special import expit

from whenwhere.forecast.routines import SLOT
from whenwhere.forecast.when.clock import week_clock
from whenwhere.forecast.when.hazard import AGAIN_H, EDGES_H, STRETCHES, outlook


@pytest.mark.parametrize("waited_h", [0.0, 0.4, 30.0, 3000.0])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("turns", [[], [(20, 0.5, 0.6, 0), (44, 1.0, 0.3, 1)]])
def test_it_agrees_with_adding_up_the_rate_minute_by_minute(seed, waited_h, turns):
    rng = np.random.default_rng(seed)
    hours, days, at_h = rng.uniform(5, 200, 24), rng.uniform(50, 150, 7), rng.integers(10**7) / 60
    log_rates = np.linspace(-2, -9, STRETCHES) + rng.normal(0, 0.5, STRETCHES)

    ahead_h = (np.arange(AGAIN_H * 60) + 0.5) / 60
    hour = (at_h + waited_h + ahead_h).astype(int)
    pace = hours[hour % 24] * days[(hour - 4) // 24 % 7] / (hours.mean() * days.mean())
    stretch = np.minimum(np.searchsorted(EDGES_H, waited_h + ahead_h) - 1, STRETCHES - 1)
    chance = 1 - np.exp(-np.cumsum(np.exp(log_rates[stretch]) * pace) / 60)

    for turn_h, spread_h, likelihood, _ in turns:
        missed = 1 - likelihood * expit((waited_h + np.array([0, *ahead_h + 0.5 / 60]) - turn_h) / (0.55 * spread_h))
        chance = 1 - (1 - chance) * missed[1:] / missed[0]

    slots = np.reshape(turns, (-1, 4)) + np.array([at_h, 0, 0, 0])
    answers, _ = outlook(log_rates, week_clock(hours, days), slots.view(SLOT).ravel(), at_h + waited_h, waited_h)
    quantiles = ahead_h[np.searchsorted(chance, np.array([0.5, 0.1, 0.9]) * chance[-1])]
    assert answers[:3] == pytest.approx(quantiles, abs=1.5 / 60)
    assert answers[3:6] == pytest.approx(chance[np.array([1, 24, 168]) * 60 - 1])
