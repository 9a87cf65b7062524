"""Detection as a stage, over the detector partitions that this worker holds."""

import asyncio
import time
from collections.abc import Iterator
from operator import attrgetter

import msgspec
import structlog

from whenwhere.detector.detector import Detector, meetings_table, stays_table
from whenwhere.messages.batches import Batch, by_partition
from whenwhere.messages.outputs import Meeting
from whenwhere.runtime.storage.parcels import DETECT, PREDICT, removed, waiting
from whenwhere.runtime.streaming.sender import MAX_BATCH_BYTES, Message, java_partition
from whenwhere.runtime.streaming.stage import SWEEP_S, Checkpoint, Stage

_WARN_EVERY_S = 10

_log = structlog.get_logger()
_decode_parcel = msgspec.msgpack.Decoder(Batch).decode


class DetectorStage(Stage):
    name = DETECT
    next_stage = PREDICT
    _late, _warn_at = 0, 0.0

    async def load(self, partitions: frozenset[int]) -> None:
        self._places = self.context.places.reading(self.store.read)
        self._detectors = {partition: await asyncio.to_thread(self._restore, partition) for partition in partitions}

    async def unload(self) -> None:
        self._detectors = {}

    async def step(self) -> float:
        checkpoint = await self.run_batch(self._detect)
        self._late += checkpoint.counts["late_check_ins"] if checkpoint else 0
        if self._late and time.monotonic() >= self._warn_at:
            _log.warning("check-ins came too late to make a meeting", count=self._late)
            self._late, self._warn_at = 0, time.monotonic() + _WARN_EVERY_S
        return 0 if checkpoint else SWEEP_S

    def _restore(self, partition: int) -> Detector:
        detector = Detector(self.context.settings, self._places, self.store.read, partition)
        stays, meetings = self.store.read_all(stays_table(partition)), self.store.read_all(meetings_table(partition))
        detector.clustering.restore({int(slot): stay for slot, stay in stays.items()}, meetings.values())
        return detector

    def _detect(self) -> Checkpoint | None:
        tickets = [ticket for ticket in waiting(self.store).detect if ticket.partition in self._detectors]
        if not tickets:
            return None
        checkpoint, partitions = Checkpoint(self.store), self.context.partitions[self.context.topics.predict]
        parcels = self.fetch(tickets)
        with self.context.computing:
            for ticket, parcel in zip(tickets, parcels, strict=True):
                detected = self._detectors[ticket.partition].apply(_decode_parcel(parcel))
                checkpoint.counts += detected.counts
                outbox = checkpoint.outboxes.setdefault(ticket.partition, [])
                for meeting in detected.meetings:
                    outbox += self._messages(meeting)
                for partition, events in by_partition(
                    detected.events, map(attrgetter("user_id"), detected.events), partitions
                ).items():
                    onward = ticket._replace(partition=partition, source=ticket.partition)
                    checkpoint.parcels[onward] = msgspec.msgpack.encode(events)
            for partition in {ticket.partition for ticket in tickets}:
                checkpoint.write(self._detectors[partition].flush())
        if checkpoint.counts["late_check_ins"]:
            checkpoint.write({"counts": {"last_late_at": b"%d" % time.time()}})
        checkpoint.write(removed(DETECT, tickets) | self._places.venues.flush())
        return checkpoint

    def _messages(self, meeting: Meeting) -> Iterator[Message]:
        """One message, unless its members are too many for Kafka to take in one."""
        value, members = msgspec.json.encode(meeting), meeting["members"]
        if len(value) <= MAX_BATCH_BYTES:
            topic, key = self.context.topics.meetings, meeting["meeting_id"].encode()
            yield topic, java_partition(key, self.context.partitions[topic]), key, value
        else:
            for half in members[: len(members) // 2], members[len(members) // 2 :]:
                yield from self._messages(meeting | {"members": half})
