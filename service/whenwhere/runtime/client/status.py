"""How the service stands, as Kafka and Redis show it from outside any worker."""

import asyncio
import time
from math import isfinite
from typing import NamedTuple

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from typing_extensions import TypedDict

from whenwhere.errors import UserError
from whenwhere.messages.inputs import CAUSES
from whenwhere.messages.outputs import iso
from whenwhere.predictor.scoring import accuracy
from whenwhere.runtime.storage.keys import INTAKE
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.storage.store import Store
from whenwhere.runtime.streaming.connection import new_consumer
from whenwhere.runtime.streaming.topics import Topics, partition_counts, partitions_of
from whenwhere.settings import ServerSettings

_LEAVING_S = 12
_COUNTS = (
    "check_ins",
    "late_check_ins",
    "vague_check_ins",
    "friendships",
    "erasures",
    "meetings",
    "predictions",
    "revisions",
    "scored",
)


class Status(TypedDict):
    stream_time: str | None
    lag: dict[str, int]
    """Messages of each input topic that the intake has not taken in."""
    rounds_waiting: int
    """Batches that it has taken in and a later stage has yet to finish."""
    counts: dict[str, int]
    rejected: dict[str, int]
    accuracy: dict[str, float]
    last_late: str | None
    """When a check-in last came too late to make a meeting, by the clock."""


class Span(NamedTuple):
    start: int
    end: int


async def input_spans(settings: ServerSettings, admin: AIOKafkaAdminClient) -> dict[TopicPartition, Span]:
    """The offsets that each input partition holds."""
    names = Topics(settings).inputs
    partitions = partitions_of(await partition_counts(admin, names), *names)
    if not partitions:
        return {}
    async with new_consumer(settings) as consumer:
        starts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
    return {tp: Span(starts[tp], ends[tp]) for tp in partitions}


def read_status(store: Store, spans: dict[TopicPartition, Span]) -> Status:
    progress = Progress.load(store)
    counts, stream_time = store.counts(), progress.state.clock.time
    lag = dict.fromkeys((tp.topic for tp in spans), 0)
    for tp, span in spans.items():
        lag[tp.topic] += max(span.end - progress.offsets.get(tp, span.start), 0)
    return {
        "stream_time": iso(stream_time) if isfinite(stream_time) else None,
        "lag": lag,
        "rounds_waiting": max(store.heads(INTAKE)[0].batch - store.batches_done(), 0),
        "counts": {name: counts[name] for name in _COUNTS},
        "rejected": {cause: counts[f"rejected_{cause}"] for cause in CAUSES if counts[f"rejected_{cause}"]},
        "accuracy": {name: round(value, 4) for name, value in accuracy(counts).items()},
        "last_late": iso(round(float(late))) if (late := store.redis.hget(store.keys.meta, "last_late")) else None,
    }


async def count_workers(settings: ServerSettings, admin: AIOKafkaAdminClient) -> int:
    group = Topics(settings).worker_group
    # A new cluster has no coordinator to ask about a group until some group has formed.
    if group not in (listed[0] for listed in await admin.list_consumer_groups()):
        return 0
    [response] = await admin.describe_consumer_groups([group])
    return len(response.to_object()["groups"][0]["members"])


async def refuse_if_workers_run(settings: ServerSettings, admin: AIOKafkaAdminClient) -> None:
    """A worker that was killed, or stopped during a rebalance, is listed until its session ends."""
    deadline = time.monotonic() + _LEAVING_S
    while (workers := await count_workers(settings, admin)) and time.monotonic() < deadline:  # noqa: ASYNC110
        await asyncio.sleep(0.25)
    if workers:
        raise UserError(f"Workers still in the group: {workers}. Stop them all, then run this again.")
