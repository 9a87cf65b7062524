"""The commit protocol, which every stage follows.

1. Claim the partitions in Redis, which fences any earlier owner, and load their state.
2. Send what an earlier owner left in their outboxes.
3. Work on a batch, off the event loop.
4. Commit its state, its parcels for the next stage and its outbox in one script, unless fenced.
5. Tell the next stage, send the outbox, and delete it once Kafka has it.

After any trouble with Redis or Kafka a stage forgets all it holds in memory and starts again at step 1.
"""

import asyncio
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

import msgspec
import redis
import structlog
from aiokafka.errors import KafkaError

from whenwhere.settings import WorkerSettings
from whenwhere.storage import parcels
from whenwhere.storage.lease import Changes, Fenced, Lease
from whenwhere.storage.store import Store
from whenwhere.streaming import metrics
from whenwhere.streaming.sender import Message, Sender
from whenwhere.streaming.topics import Topics

SWEEP_S = 1.0
"""How often an idle stage looks for work that it was not told of, and checks that it still holds its lease."""

_log = structlog.get_logger()
_decode_outbox = msgspec.msgpack.Decoder(list[Message]).decode


@dataclass
class Context:
    """What the stages of one worker share."""

    settings: WorkerSettings
    store: Store
    sender: Sender
    topics: Topics
    partitions: dict[str, int]
    """By topic."""
    check_state: Callable[[], bytes]
    """Raises if the stored state is lost or does not fit; returns the key for hashing erased ids."""
    notify: Callable[[str, Iterable[int]], Awaitable[None]]
    """Tells the owners of a stage's partitions that parcels wait for them."""


class Batch(Changes):
    """The result of step 3."""

    def __init__(self, store: Store) -> None:
        super().__init__(store)
        self.outboxes: dict[int, list[Message]] = {}
        """By the stage's own partition, so that whoever takes one over sends these before anything newer."""
        self.parcels: dict[parcels.Ticket, bytes] = {}


class Stage(ABC):
    name: ClassVar[str]
    next_stage: ClassVar[str]

    def __init__(self, context: Context) -> None:
        self.context = context
        self.store = context.store
        self.assigned: frozenset[int] | None = None
        """None while the group is rebalancing."""
        self.working = asyncio.Lock()
        self.woken = asyncio.Event()
        self.last_turn = time.monotonic()
        self._lease: Lease | None = None
        self._checked_at = 0.0

    @abstractmethod
    async def load(self, partitions: frozenset[int]) -> None: ...

    @abstractmethod
    async def unload(self) -> None: ...

    @abstractmethod
    async def step(self) -> float:
        """Do some work. Returns how long to wait, unless woken, before the next step."""

    @property
    def ready(self) -> bool:
        return self.assigned is not None and self.assigned == self.partitions

    @property
    def partitions(self) -> frozenset[int]:
        return self._lease.partitions if self._lease else frozenset()

    async def serve(self) -> None:
        while True:
            self.woken.clear()
            async with self.working:
                self.last_turn = time.monotonic()
                try:
                    pause_s = await self._turn()
                except (Fenced, redis.RedisError, KafkaError, TimeoutError) as error:
                    pause_s = await self._recover(error)
            if pause_s:
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause_s):
                        await self.woken.wait()

    async def run_batch(self, work: Callable[..., Batch | None], *arguments: Any) -> Batch | None:
        """Steps 3 to 5. `work` runs in a thread, and returns None if there was nothing to do."""
        batch = await asyncio.to_thread(self._work_and_commit, work, arguments)
        if batch:
            metrics.record(batch.counts)
            await self.context.notify(self.next_stage, {ticket.partition for ticket in batch.parcels})
            await self._send(batch.outboxes)
        return batch

    def fetch(self, tickets: list[parcels.Ticket]) -> list[bytes]:
        fetched = [parcel for parcel in parcels.fetch(self.store, self.name, tickets) if parcel]
        if len(fetched) < len(tickets):
            raise Fenced
        return fetched

    def commit(self, changes: Changes) -> list[str]:
        assert self._lease
        self._checked_at = time.monotonic()
        return self._lease.commit(changes)

    async def release(self) -> None:
        self._lease = None
        await self.unload()

    async def _turn(self) -> float:
        assigned = self.assigned
        if assigned is not None and assigned != self.partitions:
            await self.release()
            if assigned:
                await self._claim(assigned)
        if self.assigned is None or not self._lease:
            return SWEEP_S
        if time.monotonic() - self._checked_at >= SWEEP_S:
            await asyncio.to_thread(self._lease.check)
            self._checked_at = time.monotonic()
        return await self.step()

    async def _claim(self, partitions: frozenset[int]) -> None:
        await asyncio.to_thread(self.context.check_state)
        self._lease = await asyncio.to_thread(Lease, self.store, self.name, partitions)
        left = await asyncio.to_thread(self.store.read, f"outbox:{self.name}", list(partitions))
        await self._send({p: _decode_outbox(box) for p, box in zip(partitions, left, strict=True) if box})
        await self.load(partitions)
        _log.info("partitions claimed", stage=self.name, partitions=sorted(partitions))

    def _work_and_commit(self, work: Callable[..., Batch | None], arguments: tuple[Any, ...]) -> Batch | None:
        try:
            batch = work(*arguments)
        except Exception:
            # State that someone else has moved on can break any assumption, and is no fault of this code.
            assert self._lease
            self._lease.check()
            raise
        if batch:
            batch.outboxes = {partition: box for partition, box in batch.outboxes.items() if box}
            batch.write(
                {f"outbox:{self.name}": {p: msgspec.msgpack.encode(box) for p, box in batch.outboxes.items()}}
            )
            batch.write(parcels.stored(self.next_stage, batch.parcels))
            self.commit(batch)
        return batch

    async def _send(self, outboxes: dict[int, list[Message]]) -> None:
        if outboxes:
            await self.context.sender.send(message for box in outboxes.values() for message in box)
            changes = Changes(self.store)
            changes.write({f"outbox:{self.name}": dict.fromkeys(outboxes, b"")})
            await asyncio.to_thread(self.commit, changes)

    async def _recover(self, error: Exception) -> float:
        cause = (
            "fenced"
            if isinstance(error, Fenced)
            else "redis"
            if isinstance(error, redis.RedisError)
            else "kafka"
        )
        _log.warning(
            "going back to the stored state", stage=self.name, cause=cause, error=type(error).__name__
        )
        metrics.RECOVERIES.labels(cause).inc()
        await self.release()
        # A worker that was frozen needs a heartbeat or two to learn that its partitions have moved on.
        await asyncio.sleep(self.context.settings.session_timeout_s / 4 if cause == "fenced" else 0.5)
        return 0
