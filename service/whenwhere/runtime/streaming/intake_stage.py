"""The intake as a stage. One worker at a time runs it, over all input partitions."""

import asyncio
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from math import inf
from typing import Any

import numpy as np
from aiokafka import ConsumerRecord, TopicPartition

from whenwhere.common.arrays import Records
from whenwhere.common.table import Writes
from whenwhere.errors import InvalidMessage
from whenwhere.forecast.history import RECORD
from whenwhere.forecast.weights import load_weights
from whenwhere.intake.endings import ENDINGS_TABLE, Endings
from whenwhere.intake.erasures import ERASURES_TABLE, Erasures
from whenwhere.intake.friend_graph import TOO_MANY_FRIENDS, SentFriendship
from whenwhere.intake.intake import Intake
from whenwhere.intake.phones import PHONES_TABLE, Phones
from whenwhere.learner.learner import Learner
from whenwhere.messages.batches import SHARDS, Batch, Moment
from whenwhere.messages.cells import TopicReader
from whenwhere.messages.dialect import make_dialect
from whenwhere.messages.inputs import CheckIn, parse_erasure
from whenwhere.predictor.notebook import WAITS_TABLE, lessons_table
from whenwhere.runtime.storage.keys import DETECT, INTAKE, PREDICT
from whenwhere.runtime.storage.lease import Changes
from whenwhere.runtime.storage.meta import first_offsets
from whenwhere.runtime.storage.people import StoredPeople
from whenwhere.runtime.storage.progress import EndedEpoch, Progress, held_back_from
from whenwhere.runtime.storage.store import Fenced
from whenwhere.runtime.streaming import metrics
from whenwhere.runtime.streaming.arrivals import Arrivals
from whenwhere.runtime.streaming.buffers import Buffer
from whenwhere.runtime.streaming.inputs import Inputs
from whenwhere.runtime.streaming.journal import Entry, append, entries_from
from whenwhere.runtime.streaming.merge import FRESH_S, Merge
from whenwhere.runtime.streaming.pieces import Label, Piece, packed, pieces_of, records_of
from whenwhere.runtime.streaming.screening import Screen
from whenwhere.runtime.streaming.sender import Message
from whenwhere.runtime.streaming.stage import Checkpoint, Context, Stage
from whenwhere.runtime.streaming.topics import end_offsets, partitions_of

MAX_BATCHES_WAITING = 4
SMALL_BATCH = 500
"""After fewer check-ins than this, the next batch waits here, where it grows, and not in a queue of tiny ones."""
_IMPORTED_AT_ONCE = 100_000
"""A person's friend list is read and written once for all of a batch's friendships."""
_POLL_S = 0.1
_ROOM_WAIT_S = 0.002
_LOG_APPEND_TIME = 1
_Records = dict[TopicPartition, list[ConsumerRecord]]


class IntakeStage(Stage):
    name = INTAKE

    def __init__(self, context: Context, arrivals: Arrivals) -> None:
        super().__init__(context)
        self._arrivals = arrivals
        self._reader = TopicReader(make_dialect(context.settings))
        self._inputs: Inputs | None = None
        self._stored_offsets: dict[tuple[str, int], int] = {}
        self._busy, self._last_size, self._sent_at = False, 0, 0.0

    async def load(self) -> None:
        context, store = self.context, self.store
        await self._catch_up()
        self._progress = progress = await asyncio.to_thread(Progress.load, store)
        erased = await asyncio.to_thread(store.read_all, ERASURES_TABLE)
        self._erasures = Erasures(await asyncio.to_thread(context.check_state), erased)
        endings = Endings(await asyncio.to_thread(store.read_all, ENDINGS_TABLE))
        phones = Phones(context.settings, await asyncio.to_thread(store.read_all, PHONES_TABLE))
        places = context.places.reading(self._read)
        self._intake = Intake(context.settings, places, self._read, progress.state, endings, phones, SHARDS)
        prior = load_weights(context.settings.weights)
        self._learner = await asyncio.to_thread(Learner, prior, self._read, progress.weighted_epoch)
        first = await asyncio.to_thread(first_offsets, store.redis, store.keys)
        progress.partitions = progress.partitions or {stage: len(first[stage]) for stage in (DETECT, PREDICT)}
        await asyncio.to_thread(self.lease.check)
        self._batches_done = -MAX_BATCHES_WAITING
        self._polled: _Records = {}
        self._inputs = Inputs(context.settings, self._input_partitions())
        await self._inputs.start(progress.offsets, progress.marks)
        buffers, self._last_old_at = self._inputs.of(topic := context.topics.check_ins), time.time()
        for partition, buffer in buffers.items():
            left = progress.waiting.get((topic, partition), [])
            buffer.resume(left, progress.validated[topic, partition] if left else 0, time.time())
        self._merge = Merge(buffers, progress.held, self._arrivals)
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
        await self.keep_others_going()
        progress = self._progress
        if (turn := self._merge.first_after_cut) is not None:
            if progress.unlearned:
                return self._wait_for_room(inputs)
            progress.unlearned = EndedEpoch(self.lease.heads[0].batch, progress.state.clock.second)
            progress.state.epoch.turn(turn)
            self._merge.first_after_cut = None
        is_light = self._last_size < SMALL_BATCH
        if not await self._has_room(1 if is_light else MAX_BATCHES_WAITING):
            return self._wait_for_room(inputs)
        if not self._polled:
            self._polled = await inputs.poll(
                self._merge, 0 if self._busy else _ROOM_WAIT_S if progress.unlearned else _POLL_S
            )
            # That was fetched before the wait for room, and the client asks for more only now.
            if is_light and self._last_size and self._polled:
                await self._poll_more(inputs, _ROOM_WAIT_S)
            await self._gather_friendships(inputs)
        # An erasure finds a person's places in their history, which must first have all that is on its way there.
        if _of(self._polled, self.context.topics.erasures) and not await self._has_room(1):
            return self._wait_for_room(inputs)
        records, self._polled = self._polled, {}
        moved = self._offsets(inputs) != self._stored_offsets
        now = self._now_if_caught_up(inputs)
        if not records and (quiet_s := now - self._last_old_at) >= self._arrivals.patience_s:
            self._intake.note_quiet(now, quiet_s)
        if records or moved or self._merge.is_waiting() or self._intake.has_news(now):
            read_on = (
                None
                if inputs.drained(self.context.topics.friendships)
                else partial(self._gather_friendships, inputs, 0)
            )
            checkpoint = await self.run_batch(self._take_in, inputs, records, meanwhile=read_on)
            self._stored_offsets = self._progress.offsets
            self._last_size = checkpoint.counts["check_ins"] if checkpoint else 0
            self._busy = bool(self._last_size) and self._merge.is_waiting()
        else:
            self._busy = False
        return 0

    async def keep_others_going(self) -> None:
        """What the other stages need of the intake, whether or not there is input."""
        await self._grow_if_needed()
        if (ended := self._progress.unlearned) and await self._is_done(ended.last_batch):
            await self.run_batch(self._learn, ended)

    @property
    def moved_at(self) -> float:
        return self._inputs.moved_at if self._inputs and self.assigned else time.monotonic()

    async def close(self) -> None:
        await self.report()
        await super().close()

    async def report(self) -> None:
        """Show the lag to Prometheus and to Kafka's own tools."""
        if (inputs := self._inputs) and (offsets := self._stored_offsets):
            await inputs.commit(offsets)
            for topic in self.context.topics.inputs:
                buffers = [(tp, buffer) for tp, buffer in inputs.buffers.items() if tp.topic == topic]
                metrics.LAG.labels(topic).set(sum(buffer.end - offsets.get(tp, buffer.read) for tp, buffer in buffers))

    async def _poll_more(self, inputs: Inputs, wait_s: float) -> bool:
        for tp, more in (found := await inputs.poll(self._merge, wait_s)).items():
            self._polled.setdefault(tp, []).extend(more)
        return bool(found)

    async def _gather_friendships(self, inputs: Inputs, least: int = 1) -> None:
        """Fills the batch, if an import is under way and `least` records are in hand."""
        while (
            not inputs.drained(self.context.topics.friendships)
            and least <= sum(map(len, self._polled.values())) < _IMPORTED_AT_ONCE
            and await self._poll_more(inputs, _POLL_S)
        ):
            pass

    def _input_partitions(self) -> list[TopicPartition]:
        return partitions_of(self.context.partitions, *self.context.topics.inputs)

    async def _has_room(self, most_waiting: int) -> bool:
        return await self._is_done(self.lease.heads[0].batch + 1 - most_waiting)

    async def _is_done(self, batch: int) -> bool:
        if self._batches_done < batch:
            here = self.context.batches_done()
            self._batches_done = await asyncio.to_thread(self.store.batches_done) if here is None else here
        return self._batches_done >= batch

    def _wait_for_room(self, inputs: Inputs) -> float:
        """Each look takes time from the stages that are waited for, so a long wait has few."""
        inputs.moved_at = time.monotonic()
        return min(max((inputs.moved_at - self._sent_at) / 10, _ROOM_WAIT_S), _POLL_S / 4)

    async def _catch_up(self) -> None:
        """Apply what the journal has and Redis lacks. Only the last entry's messages may not have been sent."""
        last, last_end, context = None, 0, self.context
        async for entry, end in entries_from(context.settings, context.topics.journal, self.lease.heads[0].offset):
            if last and not entry:
                await self.sender.send(last.messages)
            if last:
                await asyncio.to_thread(self.commit, self._checkpoint(last, last_end))
            last, last_end, self.last_turn = entry, end, time.monotonic()
        self._end = last_end

    async def _grow_if_needed(self) -> None:
        """Once partitions have been added, a batch for every shard says where it is to go on."""
        used, counts = self._progress.partitions, self.context.partitions
        topics = {stage: self.context.topics.of_stage[stage] for stage in used}
        if all(counts[topic] <= used[stage] for stage, topic in topics.items()):
            return
        counts = {topic: max(counts[topic], used[stage]) for stage, topic in topics.items()}
        then = await end_offsets(self.context.settings, counts, topics)
        label = Label(
            self.lease.heads[0].batch + 1,
            0,
            SHARDS,
            self._progress.partitions,
            then,
            Moment(self._progress.state.epoch.number),
        )
        messages = list(to_detectors(topics[DETECT], dict.fromkeys(range(SHARDS), Batch(watermark=-inf)), label))
        self._progress.partitions = {stage: len(offsets) for stage, offsets in then.items()}
        await self.run_batch(self._journaled, label.batch, {}, {}, messages)

    def _learn(self, ended: EndedEpoch) -> Checkpoint:
        state, self._progress.unlearned = self._progress.state, None
        tables = lessons_table(state.epoch.number - 1), WAITS_TABLE
        lessons, waits = self.store.values_of_all(tables, ended.last_batch)
        self._learner.learn(state.epoch.number - 1, lessons, waits, ended.until)
        return self._journaled(self.lease.heads[0].batch, {}, self._learner.flush(), [])

    async def send(self, checkpoint: Checkpoint) -> None:
        self._end = await append(self.sender, self.context.topics.journal, self._end, self._packed)
        await super().send(checkpoint)
        self._sent_at = time.monotonic()

    def _journaled(self, batch: int, counts: dict[str, int], writes: Writes, messages: list[Message]) -> Checkpoint:
        entry = Entry(batch, self._progress.weighted_epoch, counts, writes | self._progress.stored(), messages)
        self._packed = packed(entry)
        return self._checkpoint(entry, self._end + len(self._packed))

    def _checkpoint(self, entry: Entry, end: int) -> Checkpoint:
        changes = Changes(self.store.keys, None)
        changes.write(entry.writes)
        changes.counts = Counter(entry.counts)
        changes.moved_to = {"batch": entry.batch, "offset": end, "epoch": entry.epoch}
        return Checkpoint(self.store.keys, {0: changes}, entry.messages)

    def _read(self, table: str, keys: Sequence[Any]) -> list[bytes | None]:
        """What is made of older state than this must not reach the journal."""
        head, values = self.store.read_at(table, keys)
        if head != self.lease.heads[0]:
            raise Fenced
        return values

    def _now_if_caught_up(self, inputs: Inputs) -> float:
        behind = self._merge.is_waiting() or not inputs.drained(self.context.topics.check_ins)
        return -inf if behind else time.time()

    def _offsets(self, inputs: Inputs) -> dict[tuple[str, int], int]:
        return {tp: buffer.resume_offset for tp, buffer in inputs.buffers.items()}

    def _take_in(self, inputs: Inputs, records: _Records) -> Checkpoint | None:
        now, topics, progress = time.time(), self.context.topics, self._progress
        screen = Screen(topics.rejected, self._erasures, progress.validated)
        screen.counts["erasures"] = self._erase(screen, _of(records, topics.erasures))
        screen.counts["friendships"] = self._befriend(screen, _of(records, topics.friendships))
        if inputs.drained(topics.erasures):
            progress.no_erasure_until = now
        with self.context.computing:
            for tp, own in records.items():
                if tp.topic == topics.check_ins:
                    self._buffer(screen, own, inputs.buffers[tp], now)

        due = self._release(inputs, now)
        screen.counts["check_ins"], offsets = len(due), self._offsets(inputs)
        parts = self._intake.next_batch(due, self._now_if_caught_up(inputs))
        screen.counts["vague_check_ins"] = self._intake.vague
        if not (parts or due) and not screen.rejections and offsets == progress.offsets:
            return None
        label = Label(
            self.lease.heads[0].batch + bool(parts),
            int(now * 1000),
            len(parts),
            progress.partitions,
            moment=self._intake.moment,
        )
        progress.offsets, progress.held, progress.marks = offsets, self._merge.held, inputs.marks
        progress.waiting = {tp: [run.stretch for run in one.runs] for tp, one in inputs.buffers.items() if one.runs}
        progress.validated = {
            tp: max(buffer.read, progress.validated.get(tp, 0)) for tp, buffer in inputs.buffers.items()
        }
        writes = self._intake.flush() | self._erasures.flush()
        messages = [*screen.rejections, *to_detectors(topics.detect, parts, label)]
        return self._journaled(label.batch, screen.counts, writes, messages)

    def _release(self, inputs: Inputs, now: float) -> list[CheckIn]:
        topics, stream_time = self.context.topics, self._progress.state.clock.time
        is_live = stream_time > now - self.context.settings.lateness_s
        ceiling = inf if is_live or not self._merge.is_waiting() else held_back_from(self.store)
        knows_friends = inputs.drained(topics.friendships) or (
            ceiling == inf and self._merge.has_waited_for_friendships(stream_time, now)
        )
        if not (knows_friends and inputs.drained(topics.erasures)):
            return []
        cut = self._progress.state.epoch.ends if self.context.settings.learns else inf
        due = self._merge.release(stream_time, now, ceiling, cut)
        if any(stream_time < row.time < now - FRESH_S for row in due):
            self._last_old_at = now
        return due

    def _erase(self, screen: Screen, records: list[ConsumerRecord]) -> int:
        records, users = screen.passed(records, parse_erasure)
        if users:
            logs = StoredPeople(self.store).histories(users)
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
            records, self._reader.friendships(), lambda row: ((row.user_id, row.friend_id), row.time)
        )
        changes = [
            SentFriendship(row, record.timestamp / 1000, record.offset)
            for record, row in zip(records, friendships, strict=True)
        ]
        refused = self._intake.befriend(changes)
        for index in refused:
            screen.reject(records[index], InvalidMessage("too_many_friends", TOO_MANY_FRIENDS))
        return len(changes) - len(refused)

    def _buffer(self, screen: Screen, records: list[ConsumerRecord], buffer: Buffer, now: float) -> None:
        latest_s = now + self.context.settings.future_s
        records, rows = screen.passed(records, self._reader.check_ins(latest_s), lambda row: ((row.user_id,), row.time))
        buffer.add(rows, [record.offset for record in records], now)


def _of(records: _Records, topic: str) -> list[ConsumerRecord]:
    return [record for tp, own in records.items() if tp.topic == topic for record in own]


def to_detectors(topic: str, parts: dict[int, Batch], label: Label) -> Iterator[Message]:
    partitions, pieces = label.partitions[DETECT], defaultdict[int, list[Piece]](list)
    sources = Counter(shard % partitions for shard in parts)
    for shard, part in parts.items():
        pieces[shard % partitions] += pieces_of(part, label, shard, sources[shard % partitions])
    return records_of(topic, pieces)
