"""Compiles the kernels on several cores. Left to itself, numba compiles each when it is first called, on one.

Run as a program, it fills the cache.
"""

import gc
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from itertools import count

import numpy as np

from whenwhere.forecast.adaptive import AdaptiveModel
from whenwhere.forecast.cases import Cases
from whenwhere.forecast.model import Filter, Forecast, Situation, TimeForecast
from whenwhere.forecast.weights import Weights, load_weights
from whenwhere.forecast.when.model import Timings, WhenModel
from whenwhere.offline.replay import Replay
from whenwhere.offline.warm_up import rehearse, warm_up
from whenwhere.settings import EngineSettings

COMPILING = "compiling the models"


def compile_ahead(settings: EngineSettings, tell: Callable[[str], object]) -> None:
    """Does nothing once they are in the cache. Whatever a process fails to compile is compiled when it is needed."""
    if settings.model != "adaptive" or AdaptiveModel.is_compiled():
        return
    tell(f"{COMPILING}, which only a first start does")
    with ExitStack() as stack:
        running = [stack.enter_context(_compiling(part)) for part in _PARTS]
        for tenths in count(1):
            time.sleep(0.1)
            if (done := sum(process.poll() is not None for process in running)) == len(running):
                return
            if not tenths % 30:
                tell(f"{COMPILING}: {done} of {len(running)} parts done after {tenths // 10} s")


@contextmanager
def _compiling(part: str) -> Iterator[subprocess.Popen[bytes]]:
    command = sys.executable, "-P", "-m", "whenwhere.offline.compile_ahead", part
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


class _Silent(AdaptiveModel):
    def forecast(self, states: Sequence[Filter], situations: Sequence[Situation]) -> list[Forecast]:
        nowhere = np.zeros(0, np.int64), np.zeros(0), np.zeros(0, np.uint8)
        return [Forecast(TimeForecast(one.at), *nowhere, []) for one in situations]


def _stages(settings: EngineSettings, weights: Weights) -> None:
    rehearse(Replay(settings, _Silent(settings, weights)))


def _when(settings: EngineSettings, weights: Weights) -> None:
    WhenModel(weights.when).forecast([], [], Cases.of([]))


def _where(settings: EngineSettings, weights: Weights) -> None:
    AdaptiveModel(settings, weights).rank([], Cases.of([]), Timings([], [], np.zeros(0), np.zeros((0, 0))))


_PARTS = {part.__name__: part for part in (_where, _when, _stages)}
"""No two share a kernel, since numba's cache is not safe for two writers."""

if __name__ == "__main__":
    gc.disable()
    defaults = EngineSettings.model_construct()
    if sys.argv[1:]:
        _PARTS[sys.argv[1]](defaults, load_weights(None))
    else:
        compile_ahead(defaults, print)
        warm_up(defaults)
