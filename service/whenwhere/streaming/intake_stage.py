"""The intake as a stage. One worker at a time runs it, over all input partitions."""

import asyncio
import time
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
from aiokafka import ConsumerRecord, TopicPartition

from whenwhere.engine.erasures import ERASURES_TABLE, Erasures
from whenwhere.engine.intake import Intake
from whenwhere.meetings.friends import TOO_MANY_FRIENDS
from whenwhere.messages.inputs import InvalidMessage, parse_check_in, parse_erasure, parse_friendship
from whenwhere.messages.outputs import Source, rejection
from whenwhere.places.scheme import Places
from whenwhere.storage.parcels import DETECT, Ticket, waiting
from whenwhere.storage.progress import Progress
from whenwhere.streaming import metrics
from whenwhere.streaming.inputs import EndOffsets, Inputs
from whenwhere.streaming.merge import Lane, Merge
from whenwhere.streaming.stage import Batch, Context, Stage
from whenwhere.streaming.topics import partitions_of

MAX_ROUNDS_WAITING = 4
_POLL_S = 0.1
_T = TypeVar("_T")
_Records = dict[TopicPartition, list[ConsumerRecord]]


class IntakeStage(Stage):
    name = "intake"
    next_stage = DETECT

    def __init__(self, context: Context, ends: EndOffsets) -> None:
        super().__init__(context)
        self._ends = ends
        self._inputs: Inputs | None = None
        self._stored_offsets: dict[tuple[str, int], int] = {}
        self._busy = False

    async def load(self, partitions: frozenset[int]) -> None:
        context, store = self.context, self.store
        self._progress = progress = await asyncio.to_thread(Progress.load, store)
        erased = await asyncio.to_thread(store.read_all, ERASURES_TABLE)
        self._erasures = Erasures(await asyncio.to_thread(context.check_state), erased)
        places, areas = Places(context.settings, store.read), context.partitions[context.topics.detect]
        self._intake = Intake(context.settings, places, store.read, progress.state, areas)
        self._rounds_done = -MAX_ROUNDS_WAITING
        self._inputs = Inputs(context.settings, self._input_partitions(), self._ends)
        await self._inputs.start(progress.offsets, progress.marks)
        self._merge = Merge(self._inputs.of(context.topics.check_ins), progress.held)
        self._stored_offsets = dict(progress.offsets)

    async def unload(self) -> None:
        inputs, self._inputs, self._stored_offsets = self._inputs, None, {}
        metrics.LAG.clear()
        if inputs:
            await inputs.stop()

    async def step(self) -> float:
        inputs = self._inputs
        assert inputs
        if inputs.partitions != self._input_partitions():
            await self.release()
            return 0
        if self._progress.rounds - self._rounds_done >= MAX_ROUNDS_WAITING and not await asyncio.to_thread(
            self._has_room
        ):
            return 0.005
        records = await inputs.poll(self._merge, 0 if self._busy else _POLL_S)
        if records or self._merge.is_waiting() or self._offsets(inputs) != self._stored_offsets:
            batch = await self.run_batch(self._take_in, inputs, records)
            self._stored_offsets = self._progress.offsets
            self._busy = bool(batch and batch.parcels) and self._merge.is_waiting()
        else:
            self._busy = False
        return 0

    async def close(self) -> None:
        await self.report()
        await super().close()

    async def report(self) -> None:
        """Show the lag to Prometheus and to Kafka's own tools."""
        if (inputs := self._inputs) and (offsets := self._stored_offsets):
            await inputs.commit(offsets)
            for topic in self.context.topics.inputs:
                lanes = [(tp, lane) for tp, lane in inputs.lanes.items() if tp.topic == topic]
                metrics.LAG.labels(topic).set(sum(lane.end - offsets.get(tp, lane.read) for tp, lane in lanes))

    def _input_partitions(self) -> list[TopicPartition]:
        return partitions_of(self.context.partitions, *self.context.topics.inputs)

    def _has_room(self) -> bool:
        self._rounds_done = int(min(waiting(self.store).oldest_round, self._progress.rounds))
        return self._progress.rounds - self._rounds_done < MAX_ROUNDS_WAITING

    def _offsets(self, inputs: Inputs) -> dict[tuple[str, int], int]:
        return {tp: lane.resume_offset for tp, lane in inputs.lanes.items()}

    def _take_in(self, inputs: Inputs, records: _Records) -> Batch | None:
        batch, now, topics, progress = Batch(self.store), time.time(), self.context.topics, self._progress
        self._erase(batch, _of(records, topics.erasures))
        self._befriend(batch, _of(records, topics.friendships))
        with self.context.computing:
            for tp, own in records.items():
                if tp.topic == topics.check_ins:
                    self._buffer(batch, own, inputs.lanes[tp], now + self.context.settings.future_s)

        due = []
        if inputs.drained(topics.erasures) and inputs.drained(topics.friendships):
            due = self._merge.release(progress.state.clock.time, now)
        batch.counts["check_ins"] += len(due)
        for partition, parcel in self._intake.deal(due).items():
            batch.parcels[Ticket(progress.rounds, partition, 0, int(now * 1000))] = msgspec.msgpack.encode(parcel)

        offsets = self._offsets(inputs)
        if not batch.parcels and not batch.outboxes and offsets == progress.offsets:
            return None
        progress.rounds += bool(batch.parcels)
        progress.offsets, progress.held, progress.marks = offsets, self._merge.held, inputs.marks
        progress.validated = {tp: max(lane.read, progress.validated.get(tp, 0)) for tp, lane in inputs.lanes.items()}
        batch.write(self._intake.flush() | self._erasures.flush() | progress.stored())
        return batch

    def _erase(self, batch: Batch, records: list[ConsumerRecord]) -> None:
        records, users = self._valid(batch, records, parse_erasure)
        for record, user in zip(records, users, strict=True):
            self._erasures.add(user, record.timestamp / 1000)
            self._intake.erase(user)
        if users:
            self._merge.discard(set(users))
        batch.counts["erasures"] += len(users)

    def _befriend(self, batch: Batch, records: list[ConsumerRecord]) -> None:
        records, friendships = self._valid(batch, records, parse_friendship, lambda row: (row[:2], row[3]))
        changes = [
            (row, record.timestamp / 1000, record.offset) for record, row in zip(records, friendships, strict=True)
        ]
        refused = self._intake.befriend(changes)
        for index in refused:
            self._reject(batch, records[index], InvalidMessage("too_many_friends", TOO_MANY_FRIENDS))
        batch.counts["friendships"] += len(changes) - len(refused)

    def _buffer(self, batch: Batch, records: list[ConsumerRecord], lane: Lane, latest_s: float) -> None:
        records, rows = self._valid(
            batch, records, lambda raw: parse_check_in(raw, latest_s), lambda row: (row[1:2], row[0])
        )
        lane.add(rows, [record.offset for record in records])

    def _valid(
        self,
        batch: Batch,
        records: list[ConsumerRecord],
        parse: Callable[[Any], _T],
        people_and_time: Callable[[_T], tuple[tuple[str, ...], float | None]] | None = None,
    ) -> tuple[list[ConsumerRecord], list[_T]]:
        """The records that are valid and that no erasure covers, and what they say. The invalid are rejected."""
        kept, rows, erasures = [], [], self._erasures
        about = people_and_time if erasures else None
        for record in records:
            try:
                row = parse(record.value)
            except InvalidMessage as error:
                self._reject(batch, record, error)
                continue
            if not (about and erasures.covers(*about(row), record.timestamp / 1000)):
                kept.append(record)
                rows.append(row)
        return kept, rows

    def _reject(self, batch: Batch, record: ConsumerRecord, error: InvalidMessage) -> None:
        if record.offset >= self._progress.validated.get((record.topic, record.partition), 0):
            source: Source = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
            message = msgspec.json.encode(rejection(error.cause, str(error), source, record.value))
            batch.outboxes.setdefault(0, []).append((self.context.topics.rejected, 0, None, message))
            batch.counts[f"rejected_{error.cause}"] += 1


def _of(records: _Records, topic: str) -> list[ConsumerRecord]:
    return [record for tp, own in records.items() if tp.topic == topic for record in own]
