"""Prediction as a stage, over the people of the partitions that this worker holds."""

import asyncio
import time
from math import inf

import msgspec
import numpy as np

from whenwhere.forecast.history import RECORD
from whenwhere.forecast.weights import load_weights
from whenwhere.messages.batches import Event, in_order, partition_of
from whenwhere.messages.outputs import Prediction
from whenwhere.predictor.lookups import Lookups
from whenwhere.predictor.people import People
from whenwhere.predictor.predictor import Predictor, make_model
from whenwhere.runtime.storage.meta import generation
from whenwhere.runtime.storage.parcels import PREDICT, Ticket, removed, waiting
from whenwhere.runtime.storage.people import PeopleWriter
from whenwhere.runtime.streaming import metrics
from whenwhere.runtime.streaming.sender import java_partition
from whenwhere.runtime.streaming.stage import SWEEP_S, Checkpoint, Context, Stage

_MAX_BATCH_BYTES = 1 << 19
_REFRESH_SLICE = 64

_decode_parcel = msgspec.msgpack.Decoder(list[Event]).decode


class PredictorStage(Stage):
    name = PREDICT
    next_stage = ""

    def __init__(self, context: Context) -> None:
        super().__init__(context)
        settings = context.settings
        weights = load_weights(settings.weights)
        self._places = context.places.reading(self.store.read)
        self._predictor = Predictor(settings, self._places, weights, make_model(settings, weights))
        self._all_partitions = context.partitions[context.topics.predict]
        after_one_visit = self._predictor.predictability(np.zeros(1, RECORD))
        self._writer = PeopleWriter(self._all_partitions, settings.idle_days, after_one_visit)
        self._overdue: list[str] = []
        self._behind_detector = False
        self._began_ms: set[int] = set()
        self._refresh_at = 0.0

    async def load(self, partitions: frozenset[int]) -> None:
        """People are read by the batch."""
        self._predictor.generation = await asyncio.to_thread(generation, self.store.redis, self.store.keys)

    async def unload(self) -> None:
        self._overdue = []

    async def step(self) -> float:
        if checkpoint := await self.run_batch(self._predict):
            for began_ms in self._began_ms if checkpoint.outboxes else ():
                metrics.LATENCY.observe(time.time() - began_ms / 1000)
            return 0
        if time.monotonic() >= self._refresh_at:
            if await self.run_batch(self._refresh):
                return 0
            self._refresh_at = time.monotonic() + SWEEP_S
        return 0.005 if self._behind_detector else SWEEP_S

    def committed(self, overdue: list[str]) -> None:
        self._overdue += overdue

    def _predict(self) -> Checkpoint | None:
        detect, predict = waiting(self.store)
        own = [ticket for ticket in predict if ticket.partition in self.partitions]
        # A round is whole, and so can be put in order, once no detector has any of it or an earlier one left.
        undetected = detect[0].round if detect else inf
        tickets = [ticket for ticket in own if ticket.round < undetected]
        self._behind_detector = len(tickets) < len(own)
        if not tickets and not self._overdue:
            return None
        tickets, events = self._rounds(tickets) if tickets else ([], [])
        self._began_ms = {ticket.began_ms for ticket in tickets}

        people, lookups = self._predictor.people(self.store), Lookups.stored(self.store.read)
        overdue, self._overdue = self._overdue, []
        people.load_histories(overdue)
        self._predictor.load(events, people, lookups)
        with self.context.computing:
            predicted = self._predictor.apply(events, people, lookups)
            checkpoint = self._write(people, predicted.messages)
        checkpoint.counts = predicted.counts
        checkpoint.write(removed(PREDICT, tickets) | self._places.venues.flush())
        return checkpoint

    def _rounds(self, tickets: list[Ticket]) -> tuple[list[Ticket], list[Event]]:
        """The events of as many whole rounds as make a batch, in order, and their tickets."""
        taken: list[Ticket] = []
        events: list[Event] = []
        size = 0
        for number in sorted({ticket.round for ticket in tickets}):
            own = [ticket for ticket in tickets if ticket.round == number]
            parcels = self.fetch(own)
            events += in_order(map(_decode_parcel, parcels))
            taken += own
            if (size := size + sum(map(len, parcels))) >= _MAX_BATCH_BYTES:
                break
        return taken, events

    def _refresh(self) -> Checkpoint | None:
        """In spare time, bring the stored predictability of a few people up to date."""
        with self.store.redis.pipeline(transaction=False) as pipeline:
            for partition in self.partitions:
                pipeline.hrandfield(self.store.keys.stale(partition), _REFRESH_SLICE // len(self.partitions) + 1)
            users = [user.decode() for stale in pipeline.execute() for user in stale]
        if not users:
            return None
        people = self._predictor.people(self.store)
        people.load_histories(users)
        return self._write(people, [])

    def _write(self, people: People, predictions: list[tuple[str, Prediction | None]]) -> Checkpoint:
        checkpoint, topic, published = Checkpoint(self.store), self.context.topics.predictions, {}
        for user, prediction in predictions:
            key = user.encode()
            value = published[user] = None if prediction is None else msgspec.json.encode(prediction)
            message = topic, java_partition(key, self.context.partitions[topic]), key, value
            checkpoint.outboxes.setdefault(partition_of(user, self._all_partitions), []).append(message)
        self._predictor.measure_read(people)
        self._writer.write(people, checkpoint, published)
        return checkpoint
