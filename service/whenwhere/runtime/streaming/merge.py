"""Merges the partitions of the check-in topic by event time.

Fresh check-ins, and those behind stream time, go at once unless others that are waiting come before them. Old ones
wait for two things:

- what Kafka holds and is unread. A backlog is read `BUFFERED_ROWS` ahead, so a row far out of place is put right;
- what its producer has yet to send, until every partition has passed them or the topic has gone quiet.
"""

from bisect import bisect_left
from collections.abc import Mapping
from itertools import accumulate, chain
from math import inf, nextafter
from statistics import median_low

from whenwhere.messages.inputs import CheckIn
from whenwhere.runtime.storage.progress import Stretch
from whenwhere.runtime.streaming.arrivals import Arrivals
from whenwhere.runtime.streaming.buffers import Buffer, Run

FRESH_S = 60.0
HISTORY_S = 3600.0
MAX_BATCH = 16_000
BUFFERED_ROWS = 500_000
"""Past it only the partitions that hold the others up are read, and past twice as many the oldest rows go anyway."""
MAX_HELD = 10_000


class Merge:
    def __init__(self, buffers: Mapping[int, Buffer], held: list[CheckIn], arrivals: Arrivals) -> None:
        self.buffers = buffers
        self._held = Run(Stretch(0, 0), held, -inf)
        self._arrivals = arrivals
        self._limit = -inf
        self.first_after_cut: float | None = None

    @property
    def held(self) -> list[CheckIn]:
        """Rows dated far ahead of their neighbours. They are stored, so that a restart need not go back for them."""
        return self._held.rows

    def is_waiting(self) -> bool:
        return bool(self.held) or any(buffer.runs for buffer in self.buffers.values())

    def wanted(self, now: float) -> set[int]:
        """The partitions to read. Those that lag go first, so that the rows in hand reach equally far in each."""
        size, unread = _size(self._runs()), [one.safe_frontier for one in self.buffers.values() if not one.drained]
        reach = self._limit if size >= BUFFERED_ROWS else median_low(unread or [inf])
        return {
            partition
            for partition, buffer in self.buffers.items()
            if buffer.read < buffer.read_before
            or (size < 2 * BUFFERED_ROWS and buffer.safe_frontier <= reach)
            or (size < BUFFERED_ROWS and (buffer.drained or reach >= now - FRESH_S))
        }

    def discard(self, users: set[str]) -> None:
        for run in self._runs():
            run.rows = [row for row in run.rows if row.user_id not in users]
        for buffer in self.buffers.values():
            buffer.drop_empty_runs()

    def has_waited_for_friendships(self, stream_time: float, now: float) -> bool:
        """History waits for all that are unread, and live check-ins only for those sent just before them."""
        runs = self._runs()
        age_s = now - min((run.first_after(stream_time) for run in runs), default=inf)
        wait_s = self._arrivals.least_wait_s if age_s < FRESH_S else self._arrivals.patience_s
        return age_s < HISTORY_S and any(now - run.read_at >= wait_s for run in runs)

    def release(self, stream_time: float, now: float, ceiling: float = inf, cut: float = inf) -> list[CheckIn]:
        """Remove and return, in order, about a batch of the rows that are due and are before `ceiling` and `cut`.

        If only the cut held rows back, `first_after_cut` is then the time of the first.
        """
        self.first_after_cut = None
        self._arrivals.see({partition: buffer.end for partition, buffer in self.buffers.items()}, now)
        if any(buffer.read < buffer.read_before for buffer in self.buffers.values()):
            return []
        runs = self._runs()
        size, most = _size(runs), inf
        if size < 2 * BUFFERED_ROWS:
            most = min(ceiling, max(self._read_until(size, now), nextafter(stream_time, inf)))
        most = min(most, _end_of_batch([run for run in runs if run.rows[0].time < most]))
        patient = [run for run in runs if now - run.held_up_since < self._arrivals.patience_s]
        self._limit = most if size >= 2 * BUFFERED_ROWS else min(most, self._sent_until(patient, stream_time, now))
        due, first = list[CheckIn](), inf
        for run in runs:
            if run.rows[0].time >= most:  # as nearly all of a backlog's are
                run.held_up_since = inf
                continue
            # A device that keeps sending one old time must not hold up live check-ins for good.
            limit = self._limit if now - run.held_up_since < self._arrivals.patience_s else most
            due += run.take(min(limit, cut))
            first = min(first, run.rows[0].time if run.rows and run.rows[0].time < limit else inf)
            is_held_up = run.first_after(nextafter(limit, -inf)) < most
            run.held_up_since = min(run.held_up_since, now) if is_held_up else inf
        self.first_after_cut = first if first < inf else None
        self._tidy()
        return sorted(due)

    def _runs(self) -> list[Run]:
        return [run for run in chain([self._held], *(one.runs for one in self.buffers.values())) if run.rows]

    def _read_until(self, size: int, now: float) -> float:
        frontier = min((one.safe_frontier for one in self.buffers.values() if not one.drained), default=inf)
        return frontier if size >= BUFFERED_ROWS or frontier >= now - FRESH_S else -inf

    def _sent_until(self, runs: list[Run], stream_time: float, now: float) -> float:
        """The time of the first old row that something still unsent may precede."""
        arrivals = self._arrivals
        if arrivals.is_quiet(now):
            return inf
        in_use = (
            one for partition, one in self.buffers.items() if one.drained and not arrivals.is_idle(partition, now)
        )
        passed = max(stream_time, nextafter(min((one.frontier for one in in_use), default=inf), -inf))
        firsts = (
            run.first_after(stream_time if run.was_last and now - run.read_at < arrivals.least_wait_s else passed)
            for run in runs
        )
        return min((time for time in firsts if time < now - FRESH_S), default=inf)

    def _tidy(self) -> None:
        for buffer in self.buffers.values():
            for run in buffer.runs:
                if buffer.read - run.stretch.end > 2 * BUFFERED_ROWS and len(self.held) + len(run.rows) <= MAX_HELD:
                    self._held.rows, run.rows = sorted(self.held + run.rows), []
            buffer.drop_empty_runs()


def _size(runs: list[Run]) -> int:
    return sum(len(run.rows) for run in runs)


def _end_of_batch(runs: list[Run]) -> float:
    """A time before which there are about `MAX_BATCH` rows, judged from a sample."""
    step, count = MAX_BATCH // 100 + 1, 0
    if _size(runs) > MAX_BATCH:
        runs = sorted(runs, key=lambda run: run.rows[-1].time)
        enough = runs[bisect_left(list(accumulate(len(run.rows) for run in runs)), MAX_BATCH)].rows[-1].time
        runs = [run for run in runs if run.rows[0].time <= enough]
        sample = (
            (run.rows[min(start + step, len(run.rows)) - 1].time, min(step, len(run.rows) - start))
            for run in runs
            for start in range(0, min(len(run.rows), MAX_BATCH), step)
        )
        for time, rows in sorted(sample):
            if (count := count + rows) >= MAX_BATCH:
                return nextafter(time, inf)
    return inf
