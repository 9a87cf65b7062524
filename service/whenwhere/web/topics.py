"""What the API reads from Kafka: where the input topics end, and the latest messages about meetings."""

import asyncio
import time
from collections import defaultdict, deque
from collections.abc import Awaitable, Callable
from math import ceil, inf

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from whenwhere.errors import UserError
from whenwhere.runtime.streaming.connection import new_consumer, open_admin
from whenwhere.runtime.streaming.topics import partition_counts, partitions_of
from whenwhere.settings import ServerSettings

_FRESH_S = 0.9
_TIMEOUT_S = 3


class KafkaReading[T]:
    """However many are watching, Kafka is asked about once a second, and never while nobody is."""

    def __init__(
        self, settings: ServerSettings, read: Callable[[ServerSettings, AIOKafkaAdminClient], Awaitable[T]]
    ) -> None:
        self.latest: T | None = None
        """None if Kafka did not answer, or refused."""
        self._settings, self._read = settings, read
        self._asking = asyncio.Lock()
        self._asked_at = -inf

    async def refresh(self) -> None:
        async with self._asking:
            if time.monotonic() - self._asked_at < _FRESH_S:
                return
            try:
                async with asyncio.timeout(_TIMEOUT_S), open_admin(self._settings) as admin:
                    self.latest = await self._read(self._settings, admin)
            except UserError, TimeoutError:
                self.latest = None
            self._asked_at = time.monotonic()


class TopicTail:
    """About the last `size` values of a topic, as many from each partition. Each read fetches only what is new."""

    def __init__(self, topic: str, size: int) -> None:
        self._topic, self._size = topic, size
        self._records = defaultdict[TopicPartition, deque[ConsumerRecord]](deque)

    async def read(self, settings: ServerSettings, admin: AIOKafkaAdminClient) -> list[bytes]:
        if not (partitions := partitions_of(await partition_counts(admin, (self._topic,)), self._topic)):
            return []
        async with new_consumer(settings, fetch_max_wait_ms=50) as consumer:
            consumer.assign(partitions)
            starts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
            for tp in partitions:
                kept, first = self._records[tp], max(starts[tp], ends[tp] - ceil(self._size / len(partitions)))
                # What is past the end is of a topic that has since been made anew.
                while kept and (kept[0].offset < first or kept[-1].offset >= ends[tp]):
                    kept.popleft()
                consumer.seek(tp, kept[-1].offset + 1 if kept else first)
            while unread := [tp for tp in partitions if await consumer.position(tp) < ends[tp]]:
                for tp, records in (await consumer.getmany(*unread, timeout_ms=50)).items():
                    self._records[tp] += records
        return [record.value for tp in partitions for record in self._records[tp] if record.value]
