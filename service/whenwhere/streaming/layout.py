"""The settings and partition counts that stored state depends on. Changing one needs a rebuild."""

from hashlib import blake2b
from typing import Any

import msgspec

from whenwhere.places.scheme import stop_regions
from whenwhere.settings import WorkerSettings
from whenwhere.streaming.topics import Topics

_SETTINGS = {"topic_prefix", "model", "places", "h3_resolution", "min_visitors"}


def layout_of(settings: WorkerSettings, partitions: dict[str, int]) -> dict[str, Any]:
    topics, regions = Topics(settings), stop_regions(settings)
    return settings.model_dump(include=_SETTINGS) | {
        "stops": regions and _digest(sorted(regions.stops)),
        "stop_reach_m": regions and settings.stop_reach_m,
        "the number of detect partitions": partitions.get(topics.detect),
        "the number of predict partitions": partitions.get(topics.predict),
    }


def _digest(value: object) -> str:
    return blake2b(msgspec.json.encode(value), digest_size=6).hexdigest()
