"""Learning from a gap between meetings and forecasting the next."""

import time
import warnings
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from math import log

import numpy as np

from benchmarks.bench import Bench
from benchmarks.tables import Table
from benchmarks.timing import best_us
from whenwhere.forecast.adaptive import AdaptiveModel
from whenwhere.forecast.cases import Cases
from whenwhere.forecast.model import Filter, Forecast, Situation
from whenwhere.forecast.weights import load_weights
from whenwhere.forecast.when.features import TYPICAL_LOG_GAP
from whenwhere.forecast.when.filter import advance, numbers_in
from whenwhere.forecast.when.model import WhenModel
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.offline.replay import Replay
from whenwhere.settings import EngineSettings

METHOD = (
    "CPU time over the meetings of gowalla-1000, best of five. River and statsmodels run the same ARMA(1, 1) on "
    "log gaps as the bare filter; statsmodels on the longest series only, after one fit that is not counted. The "
    "whole time forecast adds features of the history, the hours of the week, an interval and probabilities."
)
_FIT_GAPS = 20

_People = list[list[Situation]]


class _Recorder(AdaptiveModel):
    def __init__(self, settings: EngineSettings) -> None:
        super().__init__(settings, load_weights(None))
        self.situations: defaultdict[str, list[Situation]] = defaultdict(list)

    def forecast(self, states: Sequence[Filter], situations: Sequence[Situation]) -> list[Forecast]:
        for situation in situations:
            if not situation.is_revision:
                self.situations[situation.user_id].append(situation)
        return super().forecast(states, situations)


def compare_filtering(bench: Bench, check_ins: list[CheckIn], friendships: list[Friendship]) -> Table:
    recorder = _Recorder(EngineSettings())
    replay = Replay(EngineSettings(), recorder)
    replay.befriend(friendships)
    replay.feed(check_ins)
    people = list(recorder.situations.values())
    table = Table("Filter update and forecast", notes=[METHOD])
    timers = {
        "whenwhere, bare filter": _bare_us,
        "whenwhere, whole time forecast": _whole_us,
        "River SNARIMAX": _river_us,
        "statsmodels `append`": _statsmodels_us,
    }
    for name, timer in timers.items():
        with bench.attempt(table, name):
            table.rows.append({"Model": name, "µs a meeting": timer(people)})
    return table.with_ratio("µs a meeting", "Times the first")


def _bare_us(people: _People) -> float:
    dynamics = load_weights(None).when.dynamics()

    def work() -> None:
        for situations in people:
            numbers = np.array(numbers_in({}))
            for situation in situations:
                advance(numbers, dynamics, situation.gap_h or np.nan, TYPICAL_LOG_GAP)

    return best_us(work, sum(map(len, people)))


def _whole_us(people: _People) -> float:
    model = WhenModel(load_weights(None).when)

    def work() -> None:
        for situations in people:
            model.forecast([{}] * len(situations), situations, Cases.of(situations))

    return best_us(work, sum(map(len, people)))


def _river_us(people: _People) -> float:
    from river.time_series import SNARIMAX

    # Building a model is slow, and is not what is compared.
    models = [SNARIMAX(p=1, d=0, q=1) for _ in people]

    def work() -> None:
        for model, situations in zip(models, people, strict=True):
            for situation in situations:
                if situation.gap_h:
                    model.learn_one(log(situation.gap_h))
                model.forecast(1)

    return best_us(work, sum(map(len, people)))


def _statsmodels_us(people: _People) -> float:
    from statsmodels.tsa.arima.model import ARIMA

    gaps = [log(situation.gap_h) for situation in max(people, key=len) if situation.gap_h]

    def work(fitted) -> None:
        for gap in gaps[_FIT_GAPS:]:
            fitted = fitted.append([gap])
            fitted.forecast()

    with warnings.catch_warnings(action="ignore"):
        fitted = ARIMA(gaps[:_FIT_GAPS], order=(1, 0, 1)).fit()
        # BLAS threads spin between calls, and the process's clock would charge that to statsmodels.
        return best_us(partial(work, fitted), len(gaps) - _FIT_GAPS, clock=time.thread_time)
