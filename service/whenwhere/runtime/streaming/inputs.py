"""Reads every partition of the three input topics, each no faster than the merge can use it."""

import asyncio
import time
from collections import deque
from typing import Self

from aiokafka import ConsumerRecord, TopicPartition
from aiokafka.errors import KafkaTimeoutError, OffsetOutOfRangeError

from whenwhere.errors import UserError
from whenwhere.runtime.storage.meta import REBUILD
from whenwhere.runtime.storage.progress import Marks
from whenwhere.runtime.streaming.connection import new_consumer
from whenwhere.runtime.streaming.merge import SETTLE_S, Lane, Merge
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import ServerSettings

_FETCH_BYTES = 2 << 20
# Also the longest that a resumed partition, or a request for end offsets, queues behind an empty fetch.
_FETCH_WAIT_MS = 50
_LOOK_EVERY_S = 0.2
_TIMEOUT_S = 15


class EndOffsets:
    """Recent sightings of where each partition ends, from which records' ages are known."""

    def __init__(self) -> None:
        self._seen: deque[tuple[float, dict[TopicPartition, int]]] = deque()

    def is_due(self) -> bool:
        return not self._seen or time.monotonic() - self._seen[-1][0] >= _LOOK_EVERY_S

    def add(self, ends: dict[TopicPartition, int], asked_at: float) -> dict[TopicPartition, int]:
        """Returns the latest sighting made at least `SETTLE_S` before this one was asked for, if it is new."""
        settled: dict[TopicPartition, int] = {}
        while self._seen and self._seen[0][0] <= asked_at - SETTLE_S:
            _, settled = self._seen.popleft()
        self._seen.append((time.monotonic(), ends))
        return settled


class Inputs:
    def __init__(self, settings: ServerSettings, partitions: list[TopicPartition], ends: EndOffsets) -> None:
        self.partitions = partitions
        self.lanes: dict[TopicPartition, Lane] = {}
        self.marks: Marks = {}
        self._topics = Topics(settings)
        self._ends = ends
        self._in_use = asyncio.Lock()
        shares = sum(partition.topic == self._topics.check_ins for partition in partitions)
        self._consumer = new_consumer(
            settings,
            group_id=self._topics.input_group,
            auto_offset_reset="none",
            request_timeout_ms=_TIMEOUT_S * 1000,
            fetch_max_wait_ms=_FETCH_WAIT_MS,
            max_partition_fetch_bytes=max(_FETCH_BYTES // shares, 1 << 16),
        )

    async def start(self, offsets: dict[tuple[str, int], int], marks: Marks) -> Self:
        """Resume at the stored offsets, and at the beginning of any partition that has none."""
        consumer = self._consumer
        await consumer.start()
        consumer.assign(self.partitions)
        consumer.pause(*self.partitions)
        starts = await consumer.beginning_offsets(self.partitions)
        self.lanes = {tp: Lane(offsets.get(tp, start), start) for tp, start in starts.items()}
        await self._look()
        for tp, offset in offsets.items():
            if tp not in starts or not starts[tp] <= offset <= self.lanes[tp].end:
                raise _out_of_range(TopicPartition(*tp), offset)
        self._rewind()
        await self._recognise({tp: marks[tp] for tp in starts if tp in marks and marks[tp][0] >= starts[tp]})
        self._rewind()
        self.marks = dict(marks)
        return self

    async def stop(self) -> None:
        async with self._in_use:
            self.lanes = {}
            # In a task of its own, because it can end in the cancellation of one of its fetches.
            await asyncio.wait([asyncio.create_task(self._consumer.stop())], timeout=1)

    def of(self, topic: str) -> list[Lane]:
        return [lane for tp, lane in self.lanes.items() if tp.topic == topic]

    def drained(self, topic: str) -> bool:
        return all(lane.drained for lane in self.of(topic))

    async def poll(self, merge: Merge, wait_s: float) -> dict[TopicPartition, list[ConsumerRecord]]:
        consumer, topics = self._consumer, self._topics
        if merge.is_waiting() and self._ends.is_due():
            await self._look()
        # Erasures go first, so that nothing they cover is applied.
        blocked = not self.drained(topics.erasures)
        for tp, lane in self.lanes.items():
            wanted = tp.topic == topics.erasures or (not blocked and merge.wants_more(lane))
            (consumer.resume if wanted else consumer.pause)(tp)
        records = await self._fetch(wait_s)
        self.marks |= {tp: (own[-1].offset, own[-1].timestamp) for tp, own in records.items()}
        for tp, lane in self.lanes.items():
            if tp in records or not lane.drained:
                # Not the last record's offset: transaction markers and aborted records take offsets too.
                lane.read = await consumer.position(tp)
            lane.end = max(lane.end, consumer.last_stable_offset(tp) or 0)
        return records

    async def commit(self, offsets: dict[tuple[str, int], int]) -> None:
        """For lag tools only. The offsets that count are the ones stored with the state."""
        async with self._in_use:
            if self.lanes:
                await self._consumer.commit({TopicPartition(*tp): offset for tp, offset in offsets.items()})

    def _rewind(self) -> None:
        for tp, lane in self.lanes.items():
            self._consumer.seek(tp, lane.read)

    async def _fetch(self, wait_s: float) -> dict[TopicPartition, list[ConsumerRecord]]:
        try:
            records: dict[TopicPartition, list[ConsumerRecord]] = await self._consumer.getmany(timeout_ms=wait_s * 1000)
        except OffsetOutOfRangeError as error:
            raise _out_of_range(*next(iter(error.args[0].items()))) from None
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
        asked_at = time.monotonic()
        ends = await self._consumer.end_offsets(self.partitions)
        settled = self._ends.add(ends, asked_at)
        for tp, lane in self.lanes.items():
            lane.end, lane.settled = max(lane.end, ends[tp]), settled.get(tp, lane.settled)


def _out_of_range(tp: TopicPartition, offset: int) -> UserError:
    return _replaced(tp, f"no longer holds offset {offset}, where processing stopped")


def _replaced(tp: TopicPartition, symptom: str) -> UserError:
    return UserError(
        f"Partition {tp.partition} of {tp.topic} {symptom}: retention has passed it, or the topic was recreated "
        f"or truncated. To start again from what the topics hold, {REBUILD}."
    )
