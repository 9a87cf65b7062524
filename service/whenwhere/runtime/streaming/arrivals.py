"""When the partitions of the check-in topic last grew, which tells a stalled producer from one that has finished."""

from collections.abc import Mapping
from math import inf

TRICKLE = 100
TRICKLE_SETTLE_S = 1.0
"""A burst of fewer messages is no import, and waits only this long."""
PATIENCE = 3
"""Times `settle_s`: the longest that anything waits for a partition while others grow."""


class Arrivals:
    def __init__(self, settle_s: float) -> None:
        self.patience_s = PATIENCE * settle_s
        self.least_wait_s = min(settle_s, TRICKLE_SETTLE_S)
        self._settle_s = settle_s
        self._ends: dict[int, int] = {}
        self._grew_at: dict[int, float] = {}
        self._burst, self._burst_began, self._latest = 0, -inf, -inf

    def see(self, ends: Mapping[int, int], now: float) -> None:
        """What is there at the first sight may have only just come."""
        for partition, end in ends.items():
            if end != (before := self._ends.get(partition)):
                if self.is_quiet(now):
                    self._burst, self._burst_began = 0, now
                self._burst += 0 if before is None else abs(end - before)
                self._ends[partition], self._grew_at[partition], self._latest = end, now, now

    def is_quiet(self, now: float) -> bool:
        return now - self._latest >= (self._settle_s if self._burst >= TRICKLE else self.least_wait_s)

    def is_idle(self, partition: int, now: float) -> bool:
        """Whether the producer seems not to use it."""
        return now - max(self._grew_at.get(partition, -inf), self._burst_began) >= self.patience_s
