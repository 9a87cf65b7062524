"""Sends messages to Kafka by the batch, in order within each partition."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable

from aiokafka import AIOKafkaProducer
from aiokafka.errors import KafkaError, UnknownTopicOrPartitionError
from confluent_kafka import murmur2

from whenwhere.runtime.streaming.connection import client_options
from whenwhere.settings import ServerSettings

type Message = tuple[str, int, bytes | None, bytes | None]
"""Topic, partition, key and value."""

MAX_BATCH_BYTES = 900_000
"""Under the megabyte that a broker accepts by default."""
_TIMEOUT_S = 45
_REQUEST_TIMEOUT_MS = 15_000


def java_partition(key: bytes, partitions: int) -> int:
    """The partition that Kafka's own producer gives a key."""
    return murmur2(key, partitions)


class Sender:
    def __init__(self, settings: ServerSettings) -> None:
        self._settings = settings
        self._producer: AIOKafkaProducer | None = None
        self._changing = asyncio.Lock()

    async def send(self, messages: Iterable[Message]) -> list[int]:
        """Returns once all in-sync replicas have every message, with the offset of the last in each partition.

        After an error, any of them may have arrived.
        """
        by_partition: defaultdict[tuple[str, int], list[Message]] = defaultdict(list)
        for message in messages:
            by_partition[message[:2]].append(message)
        if not by_partition:
            return []
        failure = None
        try:
            async with asyncio.timeout(_TIMEOUT_S), asyncio.TaskGroup() as sends:
                producer = await self._started()
                sent = [sends.create_task(_send_to(producer, *target, own)) for target, own in by_partition.items()]
        except* (KafkaError, TimeoutError) as errors:
            # An idempotent producer retries without end, and after a fatal error never works again.
            await self.aclose()
            failure = type(errors.exceptions[0]).__name__
        if failure:
            raise KafkaError(f"messages were not delivered: {failure}")
        return [task.result() for task in sent]

    async def aclose(self) -> None:
        """Drop whatever is not yet sent, which must not turn up later among newer messages."""
        async with self._changing:
            producer, self._producer = self._producer, None
            if producer:
                # `stop` would wait for every message, and cancelling it would leave the retries running.
                producer._closed = True
                if retrying := producer._sender.sender_task:
                    retrying.cancel()
                    await asyncio.wait([retrying])
                await producer.client.close()

    async def _started(self) -> AIOKafkaProducer:
        async with self._changing:
            if self._producer is None:
                options = client_options(self._settings)
                self._producer = AIOKafkaProducer(
                    **options,
                    enable_idempotence=True,
                    max_batch_size=MAX_BATCH_BYTES,
                    request_timeout_ms=_REQUEST_TIMEOUT_MS,
                )
                await self._producer.start()
            return self._producer


async def _send_to(producer: AIOKafkaProducer, topic: str, partition: int, messages: list[Message]) -> int:
    if partition not in await producer.partitions_for(topic):
        await producer.client.force_metadata_update()
        # An output topic may have been made anew, with fewer. Pieces of batches have no key, and one right place.
        if partition >= (count := len(await producer.partitions_for(topic))) and messages[0][2] is None:
            raise UnknownTopicOrPartitionError
        partition %= count
    batch = producer.create_batch()
    for _, _, key, value in messages:
        while batch.append(key=key, value=value, timestamp=None) is None:
            await (await producer.send_batch(batch, topic, partition=partition))
            batch = producer.create_batch()
    first = await (await producer.send_batch(batch, topic, partition=partition))
    return int(first.offset + batch.record_count() - 1)
