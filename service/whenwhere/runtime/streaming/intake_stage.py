"""The intake as a stage. One worker at a time runs it, over all input partitions."""

import asyncio
import time
from math import inf

import msgspec
import numpy as np
from aiokafka import ConsumerRecord, TopicPartition

from whenwhere.common.arrays import Records
from whenwhere.errors import InvalidMessage
from whenwhere.forecast.history import RECORD
from whenwhere.intake.endings import ENDINGS_TABLE, Endings
from whenwhere.intake.erasures import ERASURES_TABLE, Erasures
from whenwhere.intake.friend_graph import TOO_MANY_FRIENDS, SentFriendship
from whenwhere.intake.intake import Intake
from whenwhere.messages.inputs import parse_check_in, parse_erasure, parse_friendship
from whenwhere.runtime.storage.parcels import DETECT, Ticket, waiting
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.streaming import metrics
from whenwhere.runtime.streaming.inputs import EndOffsets, Inputs
from whenwhere.runtime.streaming.merge import Lane, Merge
from whenwhere.runtime.streaming.screening import Screen
from whenwhere.runtime.streaming.stage import Checkpoint, Context, Stage
from whenwhere.runtime.streaming.topics import partitions_of

MAX_ROUNDS_WAITING = 4
_POLL_S = 0.1
_ROOM_WAIT_S = 0.005
_LOG_APPEND_TIME = 1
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
        endings = Endings(await asyncio.to_thread(store.read_all, ENDINGS_TABLE))
        places, areas = context.places.reading(store.read), context.partitions[context.topics.detect]
        self._intake = Intake(context.settings, places, store.read, progress.state, endings, areas)
        self._rounds_done = -MAX_ROUNDS_WAITING
        self._polled: _Records = {}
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
        if not await self._has_room(MAX_ROUNDS_WAITING):
            return _ROOM_WAIT_S
        self._polled = self._polled or await inputs.poll(self._merge, 0 if self._busy else _POLL_S)
        # An erasure finds a person's places in their history, which must first have all that is on its way there.
        if _of(self._polled, self.context.topics.erasures) and not await self._has_room(1):
            return _ROOM_WAIT_S
        records, self._polled = self._polled, {}
        moved = self._offsets(inputs) != self._stored_offsets
        if records or moved or self._merge.is_waiting() or self._intake.has_news(self._now_if_caught_up(inputs)):
            checkpoint = await self.run_batch(self._take_in, inputs, records)
            self._stored_offsets = self._progress.offsets
            self._busy = bool(checkpoint and checkpoint.parcels) and self._merge.is_waiting()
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

    async def _has_room(self, most_waiting: int) -> bool:
        rounds = self._progress.rounds
        if rounds - self._rounds_done >= most_waiting:
            self._rounds_done = (await asyncio.to_thread(waiting, self.store)).rounds_done(rounds)
        return rounds - self._rounds_done < most_waiting

    def _now_if_caught_up(self, inputs: Inputs) -> float:
        behind = self._merge.is_waiting() or not inputs.drained(self.context.topics.check_ins)
        return -inf if behind else time.time()

    def _offsets(self, inputs: Inputs) -> dict[tuple[str, int], int]:
        return {tp: lane.resume_offset for tp, lane in inputs.lanes.items()}

    def _take_in(self, inputs: Inputs, records: _Records) -> Checkpoint | None:
        checkpoint, now, topics, progress = Checkpoint(self.store), time.time(), self.context.topics, self._progress
        screen = Screen(checkpoint, topics.rejected, self._erasures, progress.validated)
        checkpoint.counts["erasures"] = self._erase(screen, _of(records, topics.erasures))
        checkpoint.counts["friendships"] = self._befriend(screen, _of(records, topics.friendships))
        if inputs.drained(topics.erasures):
            progress.no_erasure_until = now
        with self.context.computing:
            for tp, own in records.items():
                if tp.topic == topics.check_ins:
                    self._buffer(screen, own, inputs.lanes[tp], now + self.context.settings.future_s)

        due = []
        if inputs.drained(topics.erasures) and inputs.drained(topics.friendships):
            due = self._merge.release(progress.state.clock.time, now)
        checkpoint.counts["check_ins"] += len(due)
        for partition, parcel in self._intake.next_batch(due, self._now_if_caught_up(inputs)).items():
            checkpoint.parcels[Ticket(progress.rounds, partition, 0, int(now * 1000))] = msgspec.msgpack.encode(parcel)

        offsets = self._offsets(inputs)
        if not checkpoint.parcels and not checkpoint.outboxes and offsets == progress.offsets:
            return None
        progress.rounds += bool(checkpoint.parcels)
        progress.offsets, progress.held, progress.marks = offsets, self._merge.held, inputs.marks
        progress.validated = {tp: max(lane.read, progress.validated.get(tp, 0)) for tp, lane in inputs.lanes.items()}
        checkpoint.write(self._intake.flush() | self._erasures.flush() | progress.stored())
        return checkpoint

    def _erase(self, screen: Screen, records: list[ConsumerRecord]) -> int:
        records, users = screen.passed(records, parse_erasure)
        if users:
            logs = self.store.histories(users)
            histories = {user: np.frombuffer(log, RECORD) for user, log in zip(users, logs, strict=True)}
            for record, user in zip(records, users, strict=True):
                self._erasures.add(user, self._erased_until(record, histories[user]))
            self._intake.erase({user: history["place"].tolist() for user, history in histories.items()})
            self._merge.discard(set(users))
        return len(users)

    def _erased_until(self, record: ConsumerRecord, history: Records) -> float:
        """Late enough to cover all that is erased now, whatever clocks stamped it, or a rebuild would bring it back."""
        sent = record.timestamp / 1000
        if record.timestamp_type != _LOG_APPEND_TIME:
            sent = max(sent, self._progress.no_erasure_until)
        latest = int(history["time"].max(initial=0))
        return float(sent if latest <= sent else latest + 1)

    def _befriend(self, screen: Screen, records: list[ConsumerRecord]) -> int:
        records, friendships = screen.passed(
            records, parse_friendship, lambda row: ((row.user_id, row.friend_id), row.time)
        )
        changes = [
            SentFriendship(row, record.timestamp / 1000, record.offset)
            for record, row in zip(records, friendships, strict=True)
        ]
        refused = self._intake.befriend(changes)
        for index in refused:
            screen.reject(records[index], InvalidMessage("too_many_friends", TOO_MANY_FRIENDS))
        return len(changes) - len(refused)

    def _buffer(self, screen: Screen, records: list[ConsumerRecord], lane: Lane, latest_s: float) -> None:
        records, rows = screen.passed(
            records, lambda raw: parse_check_in(raw, latest_s), lambda row: ((row.user_id,), row.time)
        )
        lane.add(rows, [record.offset for record in records])


def _of(records: _Records, topic: str) -> list[ConsumerRecord]:
    return [record for tp, own in records.items() if tp.topic == topic for record in own]
