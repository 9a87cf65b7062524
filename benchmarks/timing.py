"""Timing a function, or a whole command."""

import os
import subprocess
import time
from collections.abc import Callable
from typing import NamedTuple

from tests.support.service import COMMAND


class Took(NamedTuple):
    wall_s: float
    cpu_s: float


def best_us(work: Callable[[], object], items: int, repeats: int = 5, clock=time.process_time) -> float:
    """CPU time an item, in the best of several calls; so a first call that compiles does not count."""

    def once_s() -> float:
        began = clock()
        work()
        return clock() - began

    return min(once_s() for _ in range(repeats)) / items * 1e6


def time_command(*words: object, env: dict[str, str] | None = None) -> Took:
    """`whenwhere WORDS`, from start to exit."""
    before, began = os.times(), time.monotonic()
    done = subprocess.run([*COMMAND, *map(str, words)], env=env, capture_output=True, text=True)
    wall_s, after = time.monotonic() - began, os.times()
    if done.returncode:
        raise RuntimeError(f"whenwhere {words[0]} failed:\n{done.stderr[-3000:]}")
    return Took(wall_s, after.children_user + after.children_system - before.children_user - before.children_system)
