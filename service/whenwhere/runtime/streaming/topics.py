"""The topics and consumer groups, and how missing topics are created."""

import asyncio
import time

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import (
    InvalidReplicationFactorError,
    NoError,
    TopicAlreadyExistsError,
    TopicAuthorizationFailedError,
    for_code,
)
from aiokafka.protocol.metadata import MetadataRequest

from whenwhere.errors import UserError
from whenwhere.runtime.storage.keys import DETECT, INTAKE, PREDICT
from whenwhere.runtime.streaming.connection import new_consumer
from whenwhere.settings import PublisherSettings, ServerSettings

_DAY_MS = 86_400_000
_CREATING_S = 30


class Topics:
    def __init__(self, settings: ServerSettings) -> None:
        prefix = settings.topic_prefix
        self.check_ins = f"{prefix}checkins"
        self.friendships = f"{prefix}friendships"
        self.erasures = f"{prefix}erasures"
        self.meetings = f"{prefix}meetings"
        self.predictions = f"{prefix}predictions"
        self.rejected = f"{prefix}rejected"
        self.journal = f"{prefix}whenwhere-intake"
        self.detect = f"{prefix}whenwhere-detect"
        self.predict = f"{prefix}whenwhere-predict"
        self.of_stage = {INTAKE: self.journal, DETECT: self.detect, PREDICT: self.predict}
        self.inputs = self.erasures, self.friendships, self.check_ins
        self.all = *self.inputs, self.meetings, self.predictions, self.rejected, *self.of_stage.values()
        self.input_group = f"{prefix}whenwhere"
        """Its committed offsets show how far the inputs have been processed."""
        self.worker_group = f"{prefix}whenwhere-workers"
        """The workers share out the partitions of the two agents' topics in this group."""


async def partition_counts(admin: AIOKafkaAdminClient, names: tuple[str, ...]) -> dict[str, int]:
    """For those of the topics that exist."""
    # `describe_topics` would either have the broker create those that do not, or fetch every topic of the cluster.
    response = await admin._send_request(MetadataRequest(list(names), allow_auto_topic_creation=False))
    topics = response.to_object()["topics"]
    if refused := [one["topic"] for one in topics if for_code(one["error_code"]) is TopicAuthorizationFailedError]:
        raise UserError(
            f"Kafka gives no right to describe the topic {refused[0]}; docs/deployment.md lists the rights."
        )
    return {topic["topic"]: len(topic["partitions"]) for topic in topics if topic["partitions"]}


def partitions_of(counts: dict[str, int], *names: str) -> list[TopicPartition]:
    return [TopicPartition(name, index) for name in names for index in range(counts.get(name, 0))]


async def end_offsets(settings: ServerSettings, counts: dict[str, int], topics: dict[str, str]) -> dict[str, list[int]]:
    """Of each partition of these topics, under their keys."""
    async with new_consumer(settings) as consumer:
        ends = await consumer.end_offsets(partitions_of(counts, *topics.values()))
    return {key: [ends[tp] for tp in partitions_of(counts, topic)] for key, topic in topics.items()}


async def ensure_topics(admin: AIOKafkaAdminClient, settings: PublisherSettings, *names: str) -> dict[str, int]:
    """Create those that are missing. Returns the partition count of each."""
    counts = await partition_counts(admin, names)
    if missing := [name for name in names if name not in counts]:
        await _create(admin, settings, missing)
    deadline = time.monotonic() + _CREATING_S
    while len(counts) < len(names):
        if time.monotonic() > deadline:
            raise UserError(f"Kafka has not made the topic {min(set(names) - set(counts))} in {_CREATING_S} s.")
        await asyncio.sleep(0.05)
        counts = await partition_counts(admin, names)
    return counts


async def _create(admin: AIOKafkaAdminClient, settings: PublisherSettings, names: list[str]) -> None:
    # The controller also counts brokers that are down just now, which the cluster's metadata leaves out.
    for replicas in [settings.replication] if settings.replication else (3, 2, 1):
        response = await admin.create_topics([_new_topic(name, settings, replicas) for name in names])
        errors = [(name, for_code(code), detail) for name, code, *detail in response.topic_errors]
        if all(error is not InvalidReplicationFactorError for _, error, _ in errors):
            break
    for name, error, detail in errors:
        if error not in (NoError, TopicAlreadyExistsError):
            raise UserError(f"Kafka would not create the topic {name}: {error.__name__} {detail}")


def _new_topic(name: str, settings: PublisherSettings, replicas: int) -> NewTopic:
    topics = Topics(settings)
    lasting = topics.friendships, topics.erasures
    partitions = 1 if name in (*lasting, topics.rejected, topics.journal) else settings.partitions
    # What is confirmed then outlives any one broker, and one can be down.
    config = topic_config(-1 if name in lasting else retention_of(settings)) | {
        "min.insync.replicas": str(2 if replicas >= 3 else 1)
    }
    return NewTopic(name, partitions, replicas, topic_configs=config)


def retention_of(settings: PublisherSettings) -> int:
    return round(settings.retention_days * _DAY_MS)


def topic_config(retention_ms: int) -> dict[str, str]:
    """Settings under which a record goes when it is due.

    Retention removes whole segments, by their newest record's timestamp. So no producer may choose that, and
    segments must close often and never be compacted, which merges old ones into new.
    """
    config = {"message.timestamp.type": "LogAppendTime", "cleanup.policy": "delete", "retention.ms": str(retention_ms)}
    return config | ({"segment.ms": str(min(retention_ms // 30 + 1, _DAY_MS))} if retention_ms > 0 else {})
