"""Timing a function, or a whole command."""

import subprocess
import time
from collections.abc import Callable

from tests.support.service import COMMAND


def best_us(work: Callable[[], object], items: int, repeats: int = 5, clock=time.process_time) -> float:
    """CPU time an item, in the best of several calls; so a first call that compiles does not count."""

    def once_s() -> float:
        began = clock()
        work()
        return clock() - began

    return min(once_s() for _ in range(repeats)) / items * 1e6


def time_command(*words: object, env: dict[str, str] | None = None) -> float:
    """The seconds of `whenwhere WORDS`, from start to exit."""
    began = time.monotonic()
    done = subprocess.run([*COMMAND, *map(str, words)], env=env, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"whenwhere {words[0]} failed:\n{done.stderr[-3000:]}")
    return time.monotonic() - began
