"""The rhythm of a week: what share of an activity falls in each hour, from Monday 0:00."""

import numpy as np

from whenwhere.common.arrays import Floats

HOURS = 168


def _rhythm(peak_h: float, spread_h: float, days: list[float]) -> Floats:
    peaks = np.arange(7) * 24 + peak_h
    away_h = (np.arange(HOURS)[:, None] + 0.5 - peaks + HOURS / 2) % HOURS - HOURS / 2
    weights = np.exp(-0.5 * (away_h / spread_h) ** 2) @ days
    return np.asarray(weights / weights.sum())


HOME = _rhythm(20.5, 2.2, [1] * 7)
WORK = _rhythm(9, 1, [1, 1, 1, 1, 1, 0.1, 0.05])
LUNCH = _rhythm(12.7, 0.8, [1, 1, 1, 1, 1, 0.3, 0.3])
ERRANDS = _rhythm(15, 3.8, [1, 1, 1, 1, 1.2, 1.8, 1.5])
EVENING = _rhythm(19.5, 2, [0.6, 0.7, 0.8, 1, 1.6, 1.8, 0.9])
