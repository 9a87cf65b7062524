"""One input partition, as far as it has been read, with its check-ins whose time has not come."""

from bisect import bisect, bisect_left
from dataclasses import dataclass, field
from math import inf
from operator import attrgetter
from statistics import median_low

from whenwhere.messages.inputs import CheckIn
from whenwhere.runtime.storage.progress import Stretch

time_of = attrgetter("time")


@dataclass(slots=True)
class Run:
    """The rows of one fetch that are still waiting, in order."""

    stretch: Stretch
    rows: list[CheckIn]
    read_at: float
    was_last: bool = False
    """Whether it was the end of its partition then, and so may have only just come."""
    held_up_since: float = inf

    def first_after(self, time: float) -> float:
        index = bisect(self.rows, time, key=time_of) if self.rows and self.rows[0].time <= time else 0
        return self.rows[index].time if index < len(self.rows) else inf

    def take(self, before: float) -> list[CheckIn]:
        taken = self.rows[: bisect_left(self.rows, before, key=time_of)]
        if taken:
            del self.rows[: len(taken)]
            self.stretch.taken_before = before
        return taken


@dataclass(slots=True)
class Buffer:
    read: int
    end: int
    """The furthest that the partition is known to go."""
    runs: list[Run] = field(default_factory=list)
    read_before: int = 0
    """How far an earlier owner had read. What it left waiting is picked out of Kafka again."""
    frontier: float = -inf
    """How far in time it has been read: the middle of the last three people's, which one wrong clock cannot move."""
    safe_frontier: float = -inf
    """No further than the middle of the last fetch, which a few live check-ins among history cannot move."""
    _last_rows: list[CheckIn] = field(default_factory=list)

    @property
    def drained(self) -> bool:
        return self.read >= self.end

    @property
    def resume_offset(self) -> int:
        return self.runs[0].stretch.start if self.runs else max(self.read, self.read_before)

    def resume(self, stretches: list[Stretch], read_before: int, now: float) -> None:
        self.runs, self.read_before = [Run(stretch, [], now) for stretch in stretches], read_before

    def add(self, rows: list[CheckIn], offsets: list[int], now: float) -> None:
        """Rows from just before `read`."""
        self._follow(rows)
        if known := bisect_left(offsets, self.read_before):
            for run in self.runs:
                own = rows[bisect_left(offsets, run.stretch.start) : bisect_left(offsets, run.stretch.end)]
                if waiting := [row for row in own if row.time >= run.stretch.taken_before]:
                    run.rows = sorted(run.rows + waiting, key=time_of)
        if new := rows[known:]:
            stretch = Stretch(start=offsets[known], end=offsets[-1] + 1)
            self.runs.append(Run(stretch, sorted(new, key=time_of), now, was_last=self.drained))

    def drop_empty_runs(self) -> None:
        self.runs = [run for run in self.runs if run.rows or run.stretch.end > self.read]

    def _follow(self, rows: list[CheckIn]) -> None:
        latest: dict[str, CheckIn] = {}
        for row in reversed(self._last_rows + rows):
            latest.setdefault(row.user_id, row)
            if len(latest) == 3:
                self.frontier = median_low(map(time_of, latest.values()))
                self.safe_frontier = min(self.frontier, median_low(map(time_of, rows[::-8] or latest.values())))
                break
        self._last_rows = list(latest.values())[::-1]
