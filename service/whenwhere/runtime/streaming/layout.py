"""The settings that stored state depends on. Changing one needs a rebuild."""

import asyncio
from hashlib import blake2b
from typing import Any

import msgspec

from whenwhere.places.scheme import Places
from whenwhere.runtime.storage.connection import check_server
from whenwhere.runtime.storage.meta import adopt, erasure_key
from whenwhere.runtime.storage.store import Store
from whenwhere.runtime.streaming.connection import new_consumer
from whenwhere.runtime.streaming.topics import Topics, partitions_of
from whenwhere.settings import WorkerSettings

_SETTINGS = {"topic_prefix", "model", "places", "h3_resolution", "min_visitors"}


def layout_of(settings: WorkerSettings, places: Places) -> dict[str, Any]:
    regions, key = places.regions, settings.erasure_key
    return settings.model_dump(include=_SETTINGS) | {
        "stops": regions and _digest(sorted(regions.stops), 6),
        "stop_reach_m": regions and settings.stop_reach_m,
        # A checksum, too short to tell a right guess at the key from the many wrong ones that match.
        "erasure_key": key and _digest(key.get_secret_value().encode(), 2),
    }


class StateCheck:
    def __init__(
        self, settings: WorkerSettings, store: Store, places: Places, offsets: dict[str, list[int]], has_run: bool
    ) -> None:
        self._settings = settings
        self._store = store
        self._layout = layout_of(settings, places)
        self._offsets = offsets
        self._has_run = has_run

    def __call__(self) -> bytes:
        """Raises if the stored state is lost, unsafe or does not fit. Returns the key for hashing erased ids."""
        check_server(self._store.redis, self._settings)
        adopt(self._store.redis, self._store.keys, self._layout, self._offsets, self._has_run)
        self._has_run = True
        return erasure_key(self._store.redis, self._store.keys, self._settings)


async def has_run(settings: WorkerSettings, partitions: dict[str, int]) -> bool:
    """Whether Kafka shows that input was processed. A group's offsets expire, so predictions count too."""
    topics = Topics(settings)
    async with new_consumer(settings, group_id=topics.input_group) as consumer:
        predicted = await consumer.end_offsets(partitions_of(partitions, topics.predictions))
        inputs = partitions_of(partitions, *topics.inputs)
        return any(predicted.values()) or any(await asyncio.gather(*map(consumer.committed, inputs)))


def _digest(value: object, size: int) -> str:
    return blake2b(msgspec.json.encode(value), digest_size=size).hexdigest()
