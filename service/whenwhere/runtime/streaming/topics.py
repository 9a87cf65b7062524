"""The topics and consumer groups, and how missing topics are created."""

import asyncio

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.errors import NoError, TopicAlreadyExistsError, for_code

from whenwhere.errors import UserError
from whenwhere.settings import PublisherSettings, ServerSettings

_DAY_MS = 86_400_000


class Topics:
    def __init__(self, settings: ServerSettings) -> None:
        prefix = settings.topic_prefix
        self.check_ins = f"{prefix}checkins"
        self.friendships = f"{prefix}friendships"
        self.erasures = f"{prefix}erasures"
        self.meetings = f"{prefix}meetings"
        self.predictions = f"{prefix}predictions"
        self.rejected = f"{prefix}rejected"
        self.detect = f"{prefix}whenwhere-detect"
        self.predict = f"{prefix}whenwhere-predict"
        self.inputs = self.erasures, self.friendships, self.check_ins
        self.all = *self.inputs, self.meetings, self.predictions, self.rejected, self.detect, self.predict
        self.input_group = f"{prefix}whenwhere"
        """Its committed offsets show how far the inputs have been processed."""
        self.worker_group = f"{prefix}whenwhere-workers"
        """The workers share out the partitions of the two agents' topics in this group."""


async def partition_counts(admin: AIOKafkaAdminClient, names: tuple[str, ...]) -> dict[str, int]:
    """For those of the topics that exist. Asking for a topic by name could make the broker create it."""
    return {
        topic["topic"]: len(topic["partitions"])
        for topic in await admin.describe_topics()
        if topic["topic"] in names and topic["partitions"]
    }


def partitions_of(counts: dict[str, int], *names: str) -> list[TopicPartition]:
    return [TopicPartition(name, index) for name in names for index in range(counts.get(name, 0))]


async def ensure_topics(admin: AIOKafkaAdminClient, settings: PublisherSettings) -> dict[str, int]:
    """Create the topics that are missing. Returns every topic's partition count."""
    topics = Topics(settings)
    counts = await partition_counts(admin, topics.all)
    if missing := [name for name in topics.all if name not in counts]:
        replicas = settings.replication or min(3, len((await admin.describe_cluster())["brokers"]))
        response = await admin.create_topics([_new_topic(name, settings, replicas) for name in missing])
        for name, code, *detail in response.topic_errors:
            if for_code(code) not in (NoError, TopicAlreadyExistsError):
                raise UserError(f"Kafka would not create the topic {name}: {for_code(code).__name__} {detail}")
    while len(counts) < len(topics.all):
        await asyncio.sleep(0.05)
        counts = await partition_counts(admin, topics.all)
    return counts


def _new_topic(name: str, settings: PublisherSettings, replicas: int) -> NewTopic:
    topics = Topics(settings)
    lasting, internal = (topics.friendships, topics.erasures), (topics.detect, topics.predict)
    retention_ms = _DAY_MS if name in internal else round(settings.retention_days * _DAY_MS)
    partitions = 1 if name in (*lasting, topics.rejected) else settings.partitions
    return NewTopic(name, partitions, replicas, topic_configs=topic_config(-1 if name in lasting else retention_ms))


def topic_config(retention_ms: int) -> dict[str, str]:
    """Settings under which a record goes when it is due.

    Retention removes whole segments, by their newest record's timestamp. So no producer may choose that, and
    segments must close often and never be compacted, which merges old ones into new.
    """
    config = {"message.timestamp.type": "LogAppendTime", "cleanup.policy": "delete", "retention.ms": str(retention_ms)}
    return config | ({"segment.ms": str(min(retention_ms // 30 + 1, _DAY_MS))} if retention_ms > 0 else {})
