"""Merges the partitions of the check-in topic by event time.

History is poured into many partitions at once, which are then read months apart. So a check-in waits until
every other partition has passed it or has been read to its end. An old one also waits `SETTLE_S` for what its
producer may still have in flight; one dated about now does not.
"""

from bisect import bisect_left
from dataclasses import dataclass, field
from itertools import compress
from math import inf, nextafter
from operator import attrgetter

import numpy as np

from whenwhere.common.arrays import Flags, Floats
from whenwhere.messages.inputs import CheckIn, replay_order

SETTLE_S = 1.0
FRESH_S = 60.0
MAX_ROUND = 16_000
BUFFERED_ROWS = 50_000
"""Reading ahead stops near this many rows in all, and no one partition holds the others up past it."""


@dataclass(slots=True)
class Lane:
    """One partition, as far as it has been read."""

    read: int
    end: int
    """The furthest that the partition is known to go."""
    settled: int = 0
    """Records before this offset were there `SETTLE_S` before `end` was learned."""
    rows: list[CheckIn] = field(default_factory=list)
    offsets: list[int] = field(default_factory=list)
    times: Floats = field(default_factory=lambda: np.zeros(0))
    frontier: float = -inf
    """How far in time it has been read."""

    def add(self, rows: list[CheckIn], offsets: list[int]) -> None:
        self.rows += rows
        self.offsets += offsets
        self.times = np.append(self.times, [row.time for row in rows])
        latest: dict[str, float] = {}
        for row in reversed(self.rows):
            latest.setdefault(row.user_id, row.time)
            if len(latest) == 3:
                # The middle of three people's times, so that one wrong clock cannot move it.
                self.frontier = sorted(latest.values())[1]
                break

    @property
    def drained(self) -> bool:
        return self.read >= self.end

    @property
    def resume_offset(self) -> int:
        return self.offsets[0] if self.offsets else self.read


class Merge:
    def __init__(self, lanes: list[Lane], held: list[CheckIn]) -> None:
        self.lanes = lanes
        self.held = held
        """Rows that were passed over: something after them in their partition was due and they were not."""
        self._limit = -inf

    def wants_more(self, lane: Lane) -> bool:
        holds_up = lane.frontier <= self._limit and len(lane.rows) < BUFFERED_ROWS
        return holds_up or len(lane.rows) < BUFFERED_ROWS / len(self.lanes)

    def is_waiting(self) -> bool:
        return bool(self.held) or any(lane.rows for lane in self.lanes)

    def discard(self, users: set[str]) -> None:
        self.held = [row for row in self.held if row.user_id not in users]
        for lane in self.lanes:
            kept = [row.user_id not in users for row in lane.rows]
            lane.rows, lane.offsets = list(compress(lane.rows, kept)), list(compress(lane.offsets, kept))
            lane.times = lane.times.compress(kept)

    def release(self, stream_time: float, now: float) -> list[CheckIn]:
        """Remove and return the rows that nothing unread can precede, in order."""
        fresh = now - FRESH_S
        unread = min(
            (lane.frontier for lane in self.lanes if not lane.drained and len(lane.rows) < BUFFERED_ROWS), default=inf
        )
        unsettled = np.concatenate([lane.times[bisect_left(lane.offsets, lane.settled) :] for lane in self.lanes])
        self._limit = limit = unsettled.min(
            initial=unread, where=(stream_time < unsettled) & (unsettled < fresh)
        ).item()
        limit = min(limit, self._end_of_full_round())
        for lane in self.lanes:
            if lane.rows:
                self._pass(lane, _after_last(lane.times < limit))
        self.held.sort(key=replay_order)
        cut = bisect_left(self.held, limit, key=attrgetter("time"))
        due, self.held = self.held[:cut], self.held[cut:]
        if not due and unread == inf:
            due = self._settled_fresh(fresh)
        if len(self.held) > BUFFERED_ROWS:
            due, self.held = due + self.held[:MAX_ROUND], self.held[MAX_ROUND:]
        return due

    def _end_of_full_round(self) -> float:
        """A time before which there are about `MAX_ROUND` rows, judged from a sample."""
        step = MAX_ROUND // 100 + 1
        times = np.sort(np.concatenate([lane.times[::step] for lane in self.lanes]))
        return nextafter(times[MAX_ROUND // step], inf) if len(times) > MAX_ROUND // step else inf

    def _pass(self, lane: Lane, cut: int) -> None:
        self.held += lane.rows[:cut]
        del lane.rows[:cut], lane.offsets[:cut]
        lane.times = lane.times[cut:]

    def _settled_fresh(self, fresh: float) -> list[CheckIn]:
        """A device that keeps sending one old time must not hold up live check-ins for good."""
        for lane in self.lanes:
            self._pass(lane, _after_last(lane.times[: bisect_left(lane.offsets, lane.settled)] >= fresh))
        due = sorted((row for row in self.held if row.time >= fresh), key=replay_order)
        self.held = [row for row in self.held if row.time < fresh]
        return due


def _after_last(flags: Flags) -> int:
    return flags.tobytes().rfind(1) + 1
