"""Detection as a stage, over the areas of the shards that this worker holds."""

import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import msgspec
import structlog

from whenwhere.detector.detector import TABLES, Detector
from whenwhere.messages.batches import SHARDS, Batch, Event, by_shard
from whenwhere.messages.outputs import Meeting
from whenwhere.runtime.storage.keys import DETECT, PREDICT
from whenwhere.runtime.storage.store import Fenced
from whenwhere.runtime.streaming.agent import Agent, Due
from whenwhere.runtime.streaming.pieces import Label, Piece, pieces_of, records_of
from whenwhere.runtime.streaming.sender import MAX_BATCH_BYTES, Message, java_partition
from whenwhere.runtime.streaming.stage import Checkpoint

_WARN_EVERY_S = 10

_log = structlog.get_logger()
_decode_batch = msgspec.msgpack.Decoder(Batch).decode


class DetectorStage(Agent):
    name = DETECT
    gets_every_batch = False
    _late, _warn_at = 0, 0.0

    async def load(self) -> None:
        self._detectors: dict[int, Detector] = {}
        self._places = self.context.places.reading(self.read_intake)
        await super().load()

    async def step(self) -> float:
        if self._late and time.monotonic() >= self._warn_at:
            _log.warning("check-ins came too late to make a meeting", count=self._late)
            self._late, self._warn_at = 0, time.monotonic() + _WARN_EVERY_S
        return await super().step()

    def apply(self, batches: list[Due], checkpoint: Checkpoint) -> Checkpoint:
        onward, used = defaultdict[int, list[Piece]](list), set[int]()
        for label, partitions in batches:
            for shard, part in (item for partition in partitions for item in partition.parts().items()):
                if self.lease.heads[shard].batch < label.batch:
                    detector = self._detector(shard)
                    used.add(shard)
                    with self.context.computing:
                        detected = detector.apply(_decode_batch(part))
                        for partition, pieces in onward_pieces(detected.events, label, shard):
                            onward[partition] += pieces
                    checkpoint[shard].counts += detected.counts
                    checkpoint.messages += (one for meeting in detected.meetings for one in self._messages(meeting))
        with self.context.computing:
            for shard in used:
                checkpoint[shard].write(self._detectors[shard].flush())
        self._places.venues.flush()
        checkpoint.messages += records_of(self.context.topics.predict, onward)
        return checkpoint

    def commit(self, checkpoint: Checkpoint) -> None:
        super().commit(checkpoint)
        if late := checkpoint.counts["late_check_ins"]:
            self._late += late
            self.store.redis.hset(self.store.keys.meta, "last_late", time.time())

    def _detector(self, shard: int) -> Detector:
        if shard not in self._detectors:
            stored = {table: self.store.read_all(table, shard) for table in TABLES}
            self.lease.check()
            self._detectors[shard] = Detector(self.context.settings, self._places, stored, partial(self._read, shard))
        return self._detectors[shard]

    def _read(self, shard: int, table: str, keys: Sequence[Any]) -> list[bytes | None]:
        key, head = self.store.keys.table(table, shard), self.store.keys.head(DETECT, shard)
        values, stored = self.store.run([("HMGET", key, *keys), ("GET", head)])
        if stored != self.lease.held[shard]:
            raise Fenced
        return list(values)

    def _messages(self, meeting: Meeting) -> Iterator[Message]:
        """One message, unless its members are too many for Kafka to take in one."""
        value, members = msgspec.json.encode(meeting), meeting["members"]
        if len(value) <= MAX_BATCH_BYTES:
            topic, key = self.context.topics.meetings, meeting["meeting_id"].encode()
            yield topic, java_partition(key, self.context.partitions[topic]), key, value
        else:
            for half in members[: len(members) // 2], members[len(members) // 2 :]:
                yield from self._messages(meeting | {"members": half})


def onward_pieces(events: list[Event], label: Label, source: int) -> Iterator[tuple[int, list[Piece]]]:
    """Every partition gets a part, even an empty one, so that it knows when it has the whole batch."""
    shards, partitions = by_shard(events, [event.user_id for event in events]), label.partitions[PREDICT]
    for partition in range(min(partitions, SHARDS)):
        own = {shard: shards[shard] for shard in range(partition, SHARDS, partitions) if shard in shards}
        yield partition, pieces_of(own, label, source, label.shards)
