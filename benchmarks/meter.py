"""Times other processes from outside, and lightly enough to leave them the cores."""

import time
from collections.abc import Callable
from dataclasses import astuple, dataclass
from operator import sub
from pathlib import Path
from subprocess import Popen

import psutil

POLL_S = 0.02
PATIENCE_S = 900


@dataclass(frozen=True)
class Cost:
    """Seconds on the wall clock, and of each process's CPU time."""

    wall_s: float
    worker_s: float
    redis_s: float
    kafka_s: float

    def __sub__(self, earlier: Cost) -> Cost:
        return Cost(*map(sub, astuple(self), astuple(earlier), strict=True))


class Meter:
    """Watches workers, ours or a peer's, each given as its process and its log."""

    def __init__(self, workers: list[tuple[Popen, Path]], redis: Popen, kafka: Popen) -> None:
        self._workers = workers
        self._processes = [psutil.Process(process.pid) for process, _ in workers]
        self._servers = psutil.Process(redis.pid), psutil.Process(kafka.pid)
        self.memory_mb: list[float] = []
        """The first worker's resident memory at each poll."""
        self.began = self.read()

    def read(self) -> Cost:
        """Totals, to be subtracted from later ones."""
        return Cost(time.monotonic(), sum(map(cpu_s, self._processes)), *map(cpu_s, self._servers))

    def until(self, condition: Callable[[], object], poll_s: float = POLL_S) -> Cost:
        deadline = time.monotonic() + PATIENCE_S
        while not condition():
            for process, log in self._workers:
                if process.poll() is not None or time.monotonic() > deadline:
                    raise RuntimeError(f"a worker ended or is stuck:\n{log.read_text()[-3000:]}")
            self.memory_mb.append(self._processes[0].memory_info().rss / 1e6)
            time.sleep(poll_s)
        return self.read()

    def until_logged(self, text: str) -> Cost:
        """Until every worker's log holds `text`."""
        return self.until(lambda: all(text in log.read_text() for _, log in self._workers))


def cpu_s(process: psutil.Process) -> float:
    # Redis rewrites its append-only file in a child.
    times = process.cpu_times()
    return times.user + times.system + times.children_user + times.children_system
