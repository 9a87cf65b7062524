"""The chance that a person meets someone in a window of time, and where."""

import time
from functools import lru_cache, partial

from whenwhere.detector.detector import HOTSPOTS_TABLE
from whenwhere.forecast.adaptive import AdaptiveModel
from whenwhere.forecast.weights import learned_weights, load_weights
from whenwhere.messages.batches import shard_of
from whenwhere.messages.outputs import WindowForecast
from whenwhere.places.hotspots import region_of
from whenwhere.places.scheme import Places
from whenwhere.predictor.answering import Answerer
from whenwhere.predictor.lookups import Lookups
from whenwhere.predictor.people import People
from whenwhere.runtime.storage.meta import generation
from whenwhere.runtime.storage.people import StoredPeople
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import ModelSettings

_LIVE_S = 60 * 86_400


def forecast(
    store: Store, places: Places, settings: ModelSettings, user: str, friend: str | None, start: float, end: float
) -> WindowForecast:
    """Now is the clock's time. On old data, or for a window that the clock has passed, it is the latest record's."""
    progress, clock = Progress.load(store), time.time()
    now = clock if progress.state.reached > clock - _LIVE_S and end > clock else progress.state.reached
    model = learned_model(store, settings, progress)
    people = People(StoredPeople(store), settings.history_visits, model.friend_records)
    answerer = Answerer(people, Lookups.stored(store.read), places, model, partial(_hotspots_near, store))
    return answerer.ask(user, friend, start, end, now)


def learned_model(store: Store, settings: ModelSettings, progress: Progress) -> AdaptiveModel:
    return _model(store, settings, progress.weighted_epoch, generation(store.redis, store.keys))


@lru_cache(maxsize=2)
def _model(store: Store, settings: ModelSettings, epoch: int, _: bytes) -> AdaptiveModel:
    prior = load_weights(settings.weights)
    return AdaptiveModel(settings, learned_weights(prior, store.read, epoch) if settings.learns else prior)


def _hotspots_near(store: Store, place: int) -> bytes:
    return store.redis.hget(store.keys.table(HOTSPOTS_TABLE, shard_of("")), region_of(place, "")) or b""
