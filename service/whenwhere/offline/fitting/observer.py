"""Replays check-ins through the engine, to show each situation to those who learn from it."""

from collections.abc import Callable, Sequence

from tqdm import tqdm

from whenwhere.forecast.adaptive import AdaptiveModel
from whenwhere.forecast.model import Filter, Forecast, Situation, no_forecast
from whenwhere.forecast.weights import load_weights
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.offline.replay import Replay
from whenwhere.offline.run import BATCH
from whenwhere.settings import EngineSettings


def observe(
    check_ins: Sequence[CheckIn],
    friendships: Sequence[Friendship],
    settings: EngineSettings,
    *observers: Callable[[Situation], None],
) -> None:
    class Observer(AdaptiveModel):
        """Is given what the adaptive model is given, and spends no time on forecasts."""

        def forecast(self, state: Filter, situation: Situation) -> Forecast:
            for observer in observers:
                observer(situation)
            return no_forecast(situation.at)

        def revise(self, state: Filter, situation: Situation, met_at: float) -> Forecast:
            return no_forecast(situation.at)

    replay = Replay(settings, Observer(settings, load_weights(settings.weights)))
    replay.befriend(friendships)
    starts = range(0, len(check_ins), BATCH)
    for start in tqdm(starts, "replaying", unit=" check-ins", unit_scale=BATCH, leave=False, disable=None):
        replay.feed(check_ins[start : start + BATCH])
