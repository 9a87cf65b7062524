"""A stage that works on the records which Faust hands its agent: the detector and the predictor."""

import asyncio
import time
from abc import abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from math import inf
from typing import Any, ClassVar, NamedTuple

from whenwhere.messages.batches import SHARDS
from whenwhere.runtime.storage.store import Fenced
from whenwhere.runtime.streaming.inputs import check_offsets
from whenwhere.runtime.streaming.pieces import Arriving, Inbox, Label
from whenwhere.runtime.streaming.stage import SWEEP_S, Checkpoint, Context, Stage

_MAX_STEP_BYTES = 1 << 18
_INTAKE_LAG_S = 2
_GAPS_BEFORE_CHECKING = 5
"""A gap that no seek closes may be one that retention made, which a new claim finds out."""

type Follow = Callable[[str, dict[int, int], set[int]], Awaitable[None]]
"""Has Faust read partitions of a topic from these offsets, and leave those others alone."""


class Due(NamedTuple):
    label: Label
    partitions: list[Arriving]


class Agent(Stage):
    gets_every_batch: ClassVar[bool]

    def __init__(self, context: Context, topic: str, follow: Follow) -> None:
        super().__init__(context)
        self.topic = topic
        self.inboxes: dict[int, Inbox] = {}
        self._follow = follow
        self._paused: set[int] = set()
        self._working_on = self._weighted_epoch = 0
        self._gaps = 0

    @abstractmethod
    def apply(self, batches: list[Due], checkpoint: Checkpoint) -> Checkpoint:
        """A shard may have applied some of them already; its head says which."""

    async def idle(self) -> float:
        return SWEEP_S

    async def wait_before(self, label: Label) -> float:
        """How long, if the batch cannot be applied yet."""
        return 0

    def receive(self, partition: int, offset: int, record: bytes) -> None:
        if (inbox := self.inboxes.get(partition)) and not inbox.is_full:
            inbox.put(offset, record)
        elif inbox:
            inbox.has_gap = True
        self.woken.set()

    async def follow(self) -> None:
        self._paused = {partition for partition, inbox in self.inboxes.items() if inbox.is_full}
        for inbox in self.inboxes.values():
            inbox.has_gap = False
        await self._follow(
            self.topic, {partition: one.next_offset for partition, one in self.inboxes.items()}, self._paused
        )

    async def load(self) -> None:
        heads = [self.lease.heads[shard] for shard in self.lease.held]
        for partition in {head.partition for head in heads}:
            own = [head for head in heads if head.partition == partition]
            self.inboxes[partition] = Inbox(min(head.offset for head in own), min(head.batch for head in own))
        await check_offsets(
            self.context.settings, self.topic, {number: one.next_offset for number, one in self.inboxes.items()}
        )
        await self.follow()

    async def unload(self) -> None:
        self.inboxes = {}

    async def step(self) -> float:
        self._gaps += any(inbox.has_gap and not inbox.is_full for inbox in self.inboxes.values())
        if self._gaps > _GAPS_BEFORE_CHECKING:
            self._gaps = 0
            await self.release()
            return 0
        if any(one.has_gap or one.is_full != (number in self._paused) for number, one in self.inboxes.items()):
            await self.follow()
        if not (batches := self._due()):
            await self._pass_repeats()
            return await self.idle()
        if pause_s := await self.wait_before(label := batches[-1].label):
            return pause_s
        self._working_on, self._gaps = label.batch, 0
        await self.run_batch(self.apply, batches, self._moved_past(label))
        if label.then:
            await self.release()
        return 0

    def read_intake(self, table: str, keys: Sequence[Any]) -> list[bytes | None]:
        """The intake commits a batch just after it sends it, and catches up if its node has gone back in time."""
        deadline = time.monotonic() + _INTAKE_LAG_S
        while time.monotonic() < deadline:
            head, values = self.store.read_at(table, keys)
            if head.batch >= self._working_on and head.epoch >= self._weighted_epoch:
                return values
            time.sleep(0.001)
        raise Fenced

    def _due(self) -> list[Due]:
        """The next batches that are whole in every partition that is waiting for them."""
        due, size, inboxes = list[Due](), 0, self.inboxes
        applied = min((inbox.applied for inbox in inboxes.values()), default=0)
        for number in sorted({number for inbox in inboxes.values() for number in inbox.batches}):
            here = {partition: one.batches[number] for partition, one in inboxes.items() if number in one.batches}
            is_missing = number > applied + 1 or len(here) < sum(inbox.applied < number for inbox in inboxes.values())
            if (self.gets_every_batch and is_missing) or not all(
                map(self._can_apply, here, here.values(), strict=True)
            ):
                break
            label = next(iter(here.values())).label
            if due and (label.moment.epoch != due[-1].label.moment.epoch or due[-1].label.moment.now > -inf):
                break
            due.append(Due(label, list(here.values())))
            applied, size = number, size + sum(batch.size for batch in here.values())
            if size >= _MAX_STEP_BYTES or due[-1].label.then:
                break
        return due

    def _can_apply(self, partition: int, batch: Arriving) -> bool:
        """Once partitions have been added, a shard may still be on its way here from another."""
        heads, held, label = self.lease.heads, self.lease.held, batch.label
        return batch.is_whole and all(
            heads[shard].batch >= label.batch or (shard in held and heads[shard].partition == partition)
            for shard in range(partition, SHARDS, label.partitions[self.name])
        )

    async def _pass_repeats(self) -> None:
        """In a quiet partition, retention would take them, and the heads would seem to have missed something."""
        checkpoint = Checkpoint(self.store.keys)
        for shard in self.lease.held:
            inbox = self.inboxes[(head := self.lease.heads[shard]).partition]
            if not inbox.batches and head.offset < inbox.next_offset:
                checkpoint[shard].moved_to = {"offset": inbox.next_offset}
        if checkpoint.changes:
            await asyncio.to_thread(self.lease.commit, checkpoint.changes)

    def _moved_past(self, label: Label) -> Checkpoint:
        """Takes the batches from their inboxes, and gives each of their shards a head that lies beyond them."""
        checkpoint = Checkpoint(self.store.keys)
        for partition, inbox in self.inboxes.items():
            # A later batch that has reached other partitions may still be on its way to this one.
            last = max((number for number in inbox.batches if number <= label.batch), default=0)
            if not last:
                continue
            then = label.then[self.name] if label.then and last == label.batch else None
            resume = inbox.take_until(last)
            for shard in self.lease.held:
                if (head := self.lease.heads[shard]).partition == partition and head.batch < last:
                    home = shard % len(then) if then else partition
                    offset = then[home] if then else resume
                    checkpoint[shard].moved_to = {"batch": last, "partition": home, "offset": offset}
        return checkpoint
