"""Detection as a stage, over the detector partitions that this worker holds."""

import asyncio
from collections.abc import Iterator
from operator import itemgetter

import msgspec

from whenwhere.engine.detection import Detection, meetings_table, stays_table
from whenwhere.engine.parcels import AreaParcel, deal_out
from whenwhere.messages.outputs import Meeting
from whenwhere.places.scheme import Places
from whenwhere.storage.parcels import DETECT, PREDICT, removed, waiting
from whenwhere.streaming.sender import MAX_BATCH_BYTES, Message, java_partition
from whenwhere.streaming.stage import SWEEP_S, Batch, Stage

_decode_parcel = msgspec.msgpack.Decoder(AreaParcel).decode


class DetectorStage(Stage):
    name = DETECT
    next_stage = PREDICT

    async def load(self, partitions: frozenset[int]) -> None:
        self._places = Places(self.context.settings, self.store.read)
        self._detections = {partition: await asyncio.to_thread(self._restore, partition) for partition in partitions}

    async def unload(self) -> None:
        self._detections = {}

    async def step(self) -> float:
        return 0 if await self.run_batch(self._detect) else SWEEP_S

    def _restore(self, partition: int) -> Detection:
        detection = Detection(self.context.settings, self._places, self.store.read, partition)
        stays, meetings = self.store.read_all(stays_table(partition)), self.store.read_all(meetings_table(partition))
        detection.detector.restore({int(slot): stay for slot, stay in stays.items()}, meetings.values())
        return detection

    def _detect(self) -> Batch | None:
        tickets = [ticket for ticket in waiting(self.store).detect if ticket.partition in self._detections]
        if not tickets:
            return None
        batch, partitions = Batch(self.store), self.context.partitions[self.context.topics.predict]
        parcels = self.fetch(tickets)
        with self.context.computing:
            for ticket, parcel in zip(tickets, parcels, strict=True):
                detected = self._detections[ticket.partition].apply(_decode_parcel(parcel))
                batch.counts += detected.counts
                outbox = batch.outboxes.setdefault(ticket.partition, [])
                for meeting in detected.meetings:
                    outbox += self._messages(meeting)
                for partition, events in deal_out(
                    detected.events, map(itemgetter(1), detected.events), partitions
                ).items():
                    onward = ticket._replace(partition=partition, source=ticket.partition)
                    batch.parcels[onward] = msgspec.msgpack.encode(events)
            for partition in {ticket.partition for ticket in tickets}:
                batch.write(self._detections[partition].flush())
        batch.write(removed(DETECT, tickets) | self._places.venues.flush())
        return batch

    def _messages(self, meeting: Meeting) -> Iterator[Message]:
        """One message, unless its members are too many for Kafka to take in one."""
        value, members = msgspec.json.encode(meeting), meeting["members"]
        if len(value) <= MAX_BATCH_BYTES:
            topic, key = self.context.topics.meetings, meeting["meeting_id"].encode()
            yield topic, java_partition(key, self.context.partitions[topic]), key, value
        else:
            for half in members[: len(members) // 2], members[len(members) // 2 :]:
                yield from self._messages(meeting | {"members": half})
