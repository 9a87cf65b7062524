"""Stream time is cut into epochs. The weights change only between them, so every worker and a replay use the same."""

from math import inf

import msgspec
import numpy as np

from whenwhere.common.arrays import Flags

DAY_S = 86_400
LONGEST_DAYS = 28
FEWEST, MOST = 1000, 16_000
"""An epoch is meant to hold a quarter as many sightings as all before it, within these. Past `MOST`, only a sample
of its forecasts are learned from."""
_GOLDEN = 0.6180339887498949


class Epoch(msgspec.Struct):
    number: int = 0
    ends: float = -inf
    days: int = 1
    sightings: int = 0
    expected: int = 0
    earlier: int = 0
    """Sightings in all before it."""

    def turn(self, time: float) -> None:
        """Begin the next, with a check-in of that time."""
        self.earlier += self.sightings
        a_day = self.sightings / self.days
        wanted = min(max(self.earlier / 4, FEWEST), MOST) / (a_day or inf)
        self.days = max(1, min(round(wanted), 3 * self.days, LONGEST_DAYS))
        self.number, self.ends = self.number + 1, (time // DAY_S + self.days) * DAY_S
        self.sightings, self.expected = 0, round(a_day * self.days)

    def sample(self, count: int) -> Flags:
        """For each of the next sightings, whether the forecasts that it leads to are trials."""
        numbers = np.arange(self.sightings, self.sightings + count)
        self.sightings += count
        is_trial: Flags = numbers * _GOLDEN % 1 * np.maximum(numbers, self.expected) < MOST
        return is_trial & (self.number > 0)
