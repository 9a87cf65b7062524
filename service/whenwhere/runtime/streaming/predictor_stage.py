"""Prediction as a stage, over the people of the shards that this worker holds."""

import asyncio
import random
import time
from collections.abc import Mapping
from itertools import chain, repeat

import msgspec
import numpy as np

from whenwhere.forecast.history import RECORD
from whenwhere.forecast.weights import learned_weights, load_weights
from whenwhere.intake.erasures import ERASURES_TABLE, Erasures
from whenwhere.messages.batches import Event, Moment, in_order, shard_of
from whenwhere.predictor.lookups import Lookups
from whenwhere.predictor.notebook import lessons_table
from whenwhere.predictor.people import People
from whenwhere.predictor.predictor import Predictor, make_model
from whenwhere.predictor.watchlist import WATCH_TABLE, Watchlist
from whenwhere.runtime.storage.copies import DOUBTED_TABLE, doubt, repairing, stale_people
from whenwhere.runtime.storage.keys import INTAKE, PREDICT
from whenwhere.runtime.storage.meta import generation
from whenwhere.runtime.storage.people import STALE_TABLE, PeopleWriter, StoredPeople
from whenwhere.runtime.storage.store import Copy
from whenwhere.runtime.streaming import metrics
from whenwhere.runtime.streaming.agent import Agent, Due, Follow
from whenwhere.runtime.streaming.pieces import Label
from whenwhere.runtime.streaming.sender import Message, java_partition
from whenwhere.runtime.streaming.stage import SWEEP_S, Checkpoint, Context

_QUIET_S = 0.1
_SPARED_S_AN_EVENT = 1e-4
_REFRESHED_A_SHARD = 8

_decode_part = msgspec.msgpack.Decoder(dict[int, list[Event]]).decode


class PredictorStage(Agent):
    name = PREDICT
    gets_every_batch = True

    def __init__(self, context: Context, topic: str, follow: Follow) -> None:
        super().__init__(context, topic, follow)
        settings = context.settings
        self._prior = weights = load_weights(settings.weights)
        self._places = context.places.reading(self.read_intake)
        self._predictor = Predictor(settings, self._places, weights, make_model(settings, weights))
        self._writer = PeopleWriter(
            self.store, settings.idle_days, *self._predictor.predictabilities([np.zeros(1, RECORD)])
        )
        self._logs: Mapping[str, bytearray] = {}
        self._began_ms: list[int] = []
        self._in_doubt: set[str] = set()
        """Whose outputs may have landed after those of their shard's next owner, since only Redis can fence."""
        self._refresh_at = self._applied_at = 0.0

    async def load(self) -> None:
        self._predictor.generation = await asyncio.to_thread(generation, self.store.redis, self.store.keys)
        watched = (self.store.read_all(WATCH_TABLE, shard).items() for shard in self.lease.held)
        self._predictor.watchlist, self._epoch = (
            Watchlist(await asyncio.to_thread(dict, chain.from_iterable(watched))),
            -1,
        )
        await asyncio.to_thread(self.lease.check)
        self._overdue: list[str] = []
        self._repairing = repairing(self.store) if 0 in self.lease.held else repeat(False)
        await super().load()

    async def turn(self) -> float:
        if self._in_doubt:
            await asyncio.to_thread(doubt, self.store, self._in_doubt)
            self._in_doubt = set()
        return await super().turn()

    async def idle(self) -> float:
        """Bring public copies up to date: many at a time on a quiet stream, and a few now and then on a busy one."""
        now, shards = time.monotonic(), list(self.lease.held)
        is_busy = now - self._applied_at < _QUIET_S
        if self._overdue or now >= self._refresh_at:
            some = (random.sample(shards, min(len(shards), 3)), 6) if is_busy else (shards, _REFRESHED_A_SHARD)
            has_more = await self.run_batch(self._refresh, *some) is not None
            has_more = has_more or await asyncio.to_thread(self._repairing.__next__)
            self._refresh_at = now + (_QUIET_S if is_busy else 0 if has_more else SWEEP_S)
        return min(max(self._refresh_at - time.monotonic(), 0), SWEEP_S)

    async def wait_before(self, label: Label) -> float:
        """For its epoch's weights. Each look takes time from the learner, so a long wait has few."""
        if label.moment.epoch == self._epoch:
            return 0
        [intake] = await asyncio.to_thread(self.store.heads, INTAKE)
        waited_s = time.monotonic() - self._applied_at
        return 0 if intake.epoch >= label.moment.epoch else min(0.005 + waited_s / 10, _QUIET_S)

    def apply(self, batches: list[Due], checkpoint: Checkpoint) -> Checkpoint:
        heads, events = self.lease.heads, list[Event]()
        for label, partitions in batches:
            parts = (_decode_part(part) for one in partitions for part in one.parts().values() if part)
            events += in_order(own for part in parts for shard, own in part.items() if heads[shard].batch < label.batch)
        stored, lookups = StoredPeople(self.store, self.lease.held), Lookups.stored(self.read_intake)
        people = self._read(stored, self._overdue)
        moment, spent = self._reach(batches, checkpoint)
        moving = self._predictor.load(events, moment, people, lookups)
        with self.context.computing:
            predicted = self._predictor.apply(events, moment, people, lookups, moving)
            for shard, counts in predicted.counts.items():
                checkpoint[shard].counts.update(counts)
            copies = self._write(people, stored, sent := predicted.messages, checkpoint)
            for shard, key in spent.items():
                checkpoint[shard].command("DEL", key)
            for (shard, table), values in predicted.notebook.writes.items():
                checkpoint[shard].write({table: values})
        self._places.venues.flush()
        self._applied_at = time.monotonic()
        # After a large batch the next is on its way, and making it needs the interpreter more than a refresh does.
        self._refresh_at = max(self._refresh_at, self._applied_at + len(events) * _SPARED_S_AN_EVENT)
        self._began_ms = [batch.label.began_ms for batch in batches] if sent else []
        return self._copy(copies, checkpoint)

    def _reach(self, batches: list[Due], checkpoint: Checkpoint) -> tuple[Moment, dict[int, str]]:
        """Take up the batches' weights. Also gives the tables of lessons that the learner has by then read."""
        moments = [batch.label.moment for batch in batches]
        moment = Moment(moments[-1].epoch, max(one.reached for one in moments), moments[-1].now)
        self._weighted_epoch = moment.epoch
        if moment.epoch != self._epoch and self.context.settings.learns:
            self._predictor.use(learned_weights(self._prior, self.read_intake, moment.epoch))
        self._epoch, spent = moment.epoch, {}
        for shard, changes in checkpoint.changes.items():
            if (before := self.lease.heads[shard].epoch) != moment.epoch:
                changes.moved_to["epoch"] = moment.epoch
                spent[shard] = self.store.keys.table(lessons_table(before), shard)
        return moment, spent

    def commit(self, checkpoint: Checkpoint) -> None:
        results = self.lease.commit(checkpoint.changes)
        self._in_doubt, self._overdue = set(), [user.decode() for _, overdue in results for user in overdue]
        if new := [user.decode() for own, _ in results for user in own]:
            self._writer.welcome(new, (user for user in new if len(self._logs[user]) == RECORD.itemsize))

    async def send(self, checkpoint: Checkpoint) -> None:
        await super().send(checkpoint)
        for began_ms in self._began_ms:
            metrics.LATENCY.observe(time.time() - began_ms / 1000)

    def _refresh(self, shards: list[int], most: int) -> Checkpoint | None:
        trailing, lost, doubted = stale_people(self.store, shards, most)
        if not (self._overdue or trailing or lost or doubted):
            return None
        checkpoint, stored = Checkpoint(self.store.keys), StoredPeople(self.store, self.lease.held)
        people, others = self._read(stored, self._overdue + trailing), {*lost, *doubted}
        people.load_to_peek(others)
        stored.people(list(others))
        again: list[tuple[str, bytes | None]]
        again = [(user, stored.read[user].published()) for user in doubted if user in stored.read]
        again += [(user, None) for user in self._erased([user for user in doubted if user not in stored.read])]
        copies = self._write(people, stored, [], checkpoint)
        for user in others - people.whole:
            history = people.peek(user)
            measured = self._predictor.predictabilities([history])[0] if len(history) else None
            copy = measured and self._writer.copy(user, measured, stored.read.get(user), None, renews=False)
            copies.append(copy or self._writer.deletion(user))
        for table, users in (STALE_TABLE, lost), (DOUBTED_TABLE, doubted):
            for user in users:
                checkpoint[shard_of(user)].for_all("HDEL", table, [user])
        checkpoint.messages += map(self._message, again)
        self._in_doubt, self._began_ms = self._in_doubt | others, []
        return self._copy(copies, checkpoint)

    def _read(self, stored: StoredPeople, users: list[str]) -> People:
        people = self._predictor.people(stored)
        people.load_histories(users)
        people.load_persons(users)
        return people

    def _erased(self, users: list[str]) -> list[str]:
        erasures = Erasures(self.context.check_state(), self.store.read_all(ERASURES_TABLE)) if users else Erasures()
        return [user for user in users if erasures.time_of(user)]

    def _write(
        self, people: People, stored: StoredPeople, sent: list[tuple[str, bytes | None]], checkpoint: Checkpoint
    ) -> list[Copy]:
        self._predictor.measure_read(people)
        self._logs, self._in_doubt = people.logs, {user for user, _ in sent} | people.whole
        checkpoint.messages += map(self._message, sent)
        return self._writer.write(people, stored, dict(sent), checkpoint.__getitem__)

    def _copy(self, copies: list[Copy], checkpoint: Checkpoint) -> Checkpoint:
        """Before Kafka is told, so that whoever reads a prediction finds it in Redis too."""
        self._writer.publish(copies)
        return checkpoint

    def _message(self, sent: tuple[str, bytes | None]) -> Message:
        (user, value), topic = sent, self.context.topics.predictions
        return topic, java_partition(user.encode(), self.context.partitions[topic]), user.encode(), value
