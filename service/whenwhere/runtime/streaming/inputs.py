"""Reads every partition of the three input topics, each no faster than the merge can use it."""

import asyncio
import time
from math import inf
from typing import Self

import structlog
from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaTimeoutError, OffsetOutOfRangeError

from whenwhere.errors import UserError
from whenwhere.runtime.storage.meta import REBUILD
from whenwhere.runtime.storage.progress import Marks
from whenwhere.runtime.streaming.buffers import Buffer
from whenwhere.runtime.streaming.connection import new_consumer
from whenwhere.runtime.streaming.merge import Merge
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import ServerSettings

_FETCH_BYTES = 2 << 20
# Also the longest that a resumed partition queues behind an empty fetch.
_FETCH_WAIT_MS = 50
_LOOK_EVERY_S = 0.2
_TIMEOUT_S = 15

_log = structlog.get_logger()


class Inputs:
    def __init__(self, settings: ServerSettings, partitions: list[TopicPartition]) -> None:
        self.partitions = partitions
        self.buffers: dict[TopicPartition, Buffer] = {}
        self.marks: Marks = {}
        self._topics = Topics(settings)
        self.moved_at = time.monotonic()
        """When reading last went on, or had no reason to."""
        self._looked_at = -inf
        self._committing: asyncio.Task[None] | None = None
        shares = sum(partition.topic == self._topics.check_ins for partition in partitions)
        self._consumer = new_consumer(
            settings,
            group_id=self._topics.input_group,
            auto_offset_reset="none",
            request_timeout_ms=_TIMEOUT_S * 1000,
            fetch_max_wait_ms=_FETCH_WAIT_MS,
            max_partition_fetch_bytes=max(_FETCH_BYTES // shares, 1 << 16),
        )
        # On a connection of its own, or each look would queue behind an empty fetch.
        self._looker = new_consumer(settings, request_timeout_ms=_TIMEOUT_S * 1000)

    async def start(self, offsets: dict[tuple[str, int], int], marks: Marks) -> Self:
        """Resume at the stored offsets, and at the beginning of any partition that has none."""
        consumer = self._consumer
        await consumer.start()
        await self._looker.start()
        consumer.assign(self.partitions)
        consumer.pause(*self.partitions)
        starts = await consumer.beginning_offsets(self.partitions)
        self.buffers = {tp: Buffer(offsets.get(tp, start), start) for tp, start in starts.items()}
        await self._look()
        if gone := sum(start for tp, start in starts.items() if tp not in offsets):
            _log.warning("input was deleted before any worker read it", messages=gone)
        for tp, offset in offsets.items():
            if tp not in starts or not starts[tp] <= offset <= self.buffers[tp].end:
                raise out_of_range(TopicPartition(*tp), offset)
        self._rewind()
        await self._recognise({tp: marks[tp] for tp in starts if tp in marks and marks[tp][0] >= starts[tp]})
        self._rewind()
        self.marks = dict(marks)
        return self

    async def stop(self) -> None:
        if self._committing:
            self._committing.cancel()
        await asyncio.wait([asyncio.create_task(one.stop()) for one in (self._consumer, self._looker)], timeout=1)

    def of(self, topic: str) -> dict[int, Buffer]:
        return {tp.partition: buffer for tp, buffer in self.buffers.items() if tp.topic == topic}

    def drained(self, topic: str) -> bool:
        return all(buffer.drained for buffer in self.of(topic).values())

    async def poll(self, merge: Merge, wait_s: float) -> dict[TopicPartition, list[ConsumerRecord]]:
        consumer, topics = self._consumer, self._topics
        if merge.is_waiting() and time.monotonic() - self._looked_at >= _LOOK_EVERY_S:
            await self._look()
        # Erasures go first, so that nothing they cover is applied.
        blocked, due = not self.drained(topics.erasures), merge.wanted(time.time())
        for tp in self.buffers:
            wanted = tp.topic == topics.erasures or (
                not blocked and (tp.topic != topics.check_ins or tp.partition in due)
            )
            (consumer.resume if wanted else consumer.pause)(tp)
        unread = {tp: buffer.read for tp, buffer in self.buffers.items() if not buffer.drained}
        records = await self._fetch(wait_s)
        self.marks |= {tp: (own[-1].offset, own[-1].timestamp) for tp, own in records.items()}
        for tp, buffer in self.buffers.items():
            if tp in records or not buffer.drained:
                # Not the last record's offset: transaction markers and aborted records take offsets too.
                buffer.read = await consumer.position(tp)
            buffer.end = max(buffer.end, consumer.last_stable_offset(tp) or 0)
        expected = unread.keys() - consumer.paused()
        if not expected or any(self.buffers[tp].read > unread[tp] for tp in expected):
            self.moved_at = time.monotonic()
        return records

    async def commit(self, offsets: dict[tuple[str, int], int]) -> None:
        """For lag tools only. The offsets that count are the ones stored with the state."""
        # aiokafka retries for ever while a topic is gone, and can swallow the cancellation that should stop it.
        if not self._committing or self._committing.done():
            asked = {TopicPartition(*tp): offset for tp, offset in offsets.items()}
            self._committing = asyncio.create_task(self._consumer.commit(asked))
        # Not `shield`, which would pass the cancellation from `stop` on to the caller.
        [committed], _ = await asyncio.wait([self._committing])
        if not committed.cancelled():
            committed.result()

    def _rewind(self) -> None:
        for tp, buffer in self.buffers.items():
            self._consumer.seek(tp, buffer.read)

    async def _fetch(self, wait_s: float) -> dict[TopicPartition, list[ConsumerRecord]]:
        try:
            records: dict[TopicPartition, list[ConsumerRecord]] = await self._consumer.getmany(timeout_ms=wait_s * 1000)
        except OffsetOutOfRangeError as error:
            raise out_of_range(*next(iter(error.args[0].items()))) from None
        return records

    async def _recognise(self, marks: dict[TopicPartition, tuple[int, int]]) -> None:
        """Read each marked record again: a recreated topic can have the same offsets, but not the same records."""
        consumer, deadline = self._consumer, time.monotonic() + _TIMEOUT_S
        for tp, (offset, _) in marks.items():
            consumer.seek(tp, offset)
        consumer.resume(*marks)
        while marks:
            if time.monotonic() > deadline:
                raise KafkaTimeoutError
            records = await self._fetch(_LOOK_EVERY_S)
            for tp, (offset, timestamp) in list(marks.items()):
                # Compaction may have removed the record, which then proves nothing.
                if any(first.offset == offset and first.timestamp != timestamp for first in records.get(tp, ())[:1]):
                    raise _replaced(tp, f"holds another record at offset {offset} than the one that was processed")
                if await consumer.position(tp) > offset:
                    consumer.pause(tp)
                    del marks[tp]

    async def _look(self) -> None:
        self._looked_at = time.monotonic()
        for tp, end in (await self._looker.end_offsets(self.partitions)).items():
            self.buffers[tp].end = max(self.buffers[tp].end, end)


async def check_offsets(settings: ServerSettings, topic: str, offsets: dict[int, int]) -> dict[int, int]:
    """Raises unless each partition still holds its offset. Returns where they end."""
    partitions = [TopicPartition(topic, partition) for partition in offsets]
    async with new_consumer(settings, request_timeout_ms=_TIMEOUT_S * 1000) as consumer:
        starts, ends = await consumer.beginning_offsets(partitions), await consumer.end_offsets(partitions)
    for tp in partitions:
        if not starts[tp] <= offsets[tp.partition] <= ends[tp]:
            raise out_of_range(tp, offsets[tp.partition])
    return {tp.partition: end for tp, end in ends.items()}


def out_of_range(tp: TopicPartition, offset: int) -> UserError:
    return _replaced(tp, f"no longer holds offset {offset}, where processing stopped")


def _replaced(tp: TopicPartition, symptom: str) -> UserError:
    return UserError(
        f"Partition {tp.partition} of {tp.topic} {symptom}: retention has passed it, or the topic was recreated "
        f"or truncated. To start again from what the topics hold, {REBUILD}."
    )
