"""The commit protocol, which every stage follows.

1. Claim the partitions in Redis, which fences any earlier owner, and load their state.
2. Send what an earlier owner left in their outboxes.
3. Work on a batch, off the event loop.
4. Commit its state, its parcels for the next stage and its outbox in one script, unless fenced.
5. Tell the next stage, send the outbox, and delete it once Kafka has it.

After any trouble with Redis or Kafka a stage forgets all it holds in memory and starts again at step 1.
"""

import asyncio
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field
from math import inf
from typing import Any, ClassVar

import msgspec
import redis
import structlog
from aiokafka.errors import KafkaError

from whenwhere.places.scheme import Places
from whenwhere.runtime.storage import parcels
from whenwhere.runtime.storage.lease import Changes, Fenced, Lease
from whenwhere.runtime.storage.store import Store
from whenwhere.runtime.streaming import metrics
from whenwhere.runtime.streaming.corrections import as_stored
from whenwhere.runtime.streaming.sender import Message, Sender
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import WorkerSettings

SWEEP_S = 1.0
"""How often an idle stage looks for work that it was not told of, and checks that it still holds its lease."""
_RETRY_S = 0.25

_log = structlog.get_logger()
_decode_outbox = msgspec.msgpack.Decoder(list[Message]).decode


@dataclass
class Context:
    """What the stages of one worker share."""

    settings: WorkerSettings
    store: Store
    places: Places
    topics: Topics
    partitions: dict[str, int]
    """By topic."""
    check_state: Callable[[], bytes]
    """Raises if the stored state is lost or does not fit; returns the key for hashing erased ids."""
    notices: Callable[[str, set[int]], list[Message]]
    """Wakes this worker's stage of that name; returns what tells the partitions' other owners of their parcels."""
    in_group: Callable[[], Awaitable[bool]]
    """Asks Kafka whether this worker's assignment still stands."""
    computing: threading.Lock = field(default_factory=threading.Lock)
    """Stages take turns. Left to share the interpreter they would all finish, and then all wait for Redis, together."""


class Checkpoint(Changes):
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
        self.failing_since = inf
        self._lease: Lease | None = None
        self._checked_at = 0.0
        self._loaded = False
        self._trouble: str | None = None
        self._sender = Sender(context.settings)
        self._fetched: list[parcels.Ticket] = []
        self._in_doubt: set[Message] = set()
        """Predictions that may have reached Kafka after this stage lost their partitions."""

    @abstractmethod
    async def load(self, partitions: frozenset[int]) -> None: ...

    @abstractmethod
    async def unload(self) -> None: ...

    @abstractmethod
    async def step(self) -> float:
        """Do some work. Returns how long to wait, unless woken, before the next step."""

    @property
    def problem(self) -> str | None:
        """Why the stage is not working, if it is not."""
        claimed = self.assigned == self.partitions and (self._loaded or not self.assigned)
        return self._trouble or (None if claimed else "partitions are not claimed")

    @property
    def partitions(self) -> frozenset[int]:
        return self._lease.partitions if self._lease else frozenset()

    def assign(self, partitions: frozenset[int] | None) -> None:
        self.assigned, self._checked_at = partitions, 0.0
        self.woken.set()

    async def serve(self) -> None:
        # Faust restarts an agent by cancelling it, which may leave a batch half done.
        await self.release()
        while True:
            self.woken.clear()
            async with self.working:
                self.last_turn = time.monotonic()
                try:
                    pause_s = await self._turn()
                    self._trouble, self.failing_since = None, inf
                except (Fenced, redis.RedisError, KafkaError, TimeoutError) as error:
                    await self._recover(error)
                    pause_s = 0
            if self._trouble:
                await asyncio.sleep(_RETRY_S)
            elif pause_s:
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause_s):
                        await self.woken.wait()

    async def run_batch(self, work: Callable[..., Checkpoint | None], *arguments: Any) -> Checkpoint | None:
        """Steps 3 to 5. `work` runs in a thread, and returns None if there was nothing to do."""
        checkpoint = await asyncio.to_thread(self._work_and_commit, work, arguments)
        if checkpoint:
            metrics.record(checkpoint.counts)
            notices = self.context.notices(self.next_stage, {ticket.partition for ticket in checkpoint.parcels})
            await self._send(checkpoint.outboxes, notices)
        return checkpoint

    def fetch(self, tickets: list[parcels.Ticket]) -> list[bytes]:
        """The batch will commit only if these parcels are still there."""
        fetched = [parcel for parcel in parcels.fetch(self.store, self.name, tickets) if parcel]
        if len(fetched) < len(tickets):
            raise Fenced
        self._fetched += tickets
        return fetched

    def committed(self, overdue: list[str]) -> None:  # noqa: B027
        """Is told after each commit whose predictability now trails by too much."""

    def commit(self, changes: Changes) -> None:
        assert self._lease
        self._checked_at = time.monotonic()
        self.committed(self._lease.commit(changes))

    async def release(self) -> None:
        self._lease, self._loaded = None, False
        await self.unload()

    async def close(self) -> None:
        await self.release()
        await self._sender.aclose()

    async def _turn(self) -> float:
        await self._correct()
        assigned = self.assigned
        if assigned is not None and assigned != self.partitions:
            await self.release()
            if assigned:
                # A worker that was frozen or cut off must not take partitions back from their new owner.
                if not await self.context.in_group() or self.assigned is not assigned:
                    return 0.05
                await self._claim(assigned)
        if self.assigned is None or not self._lease:
            return SWEEP_S
        await self._confirm_lease()
        return await self.step()

    async def _claim(self, partitions: frozenset[int]) -> None:
        self._checked_at = time.monotonic()
        self._lease = await asyncio.to_thread(Lease, self.store, self.name, partitions)
        # Only now: whatever happens to the state after this check also takes the lease with it.
        await asyncio.to_thread(self.context.check_state)
        left = await asyncio.to_thread(self.store.read, f"outbox:{self.name}", list(partitions))
        await self._send({p: _decode_outbox(box) for p, box in zip(partitions, left, strict=True) if box}, [])
        await self.load(partitions)
        self._loaded = True
        _log.info("partitions claimed", stage=self.name, partitions=sorted(partitions))

    async def _confirm_lease(self) -> None:
        if self._lease and (now := time.monotonic()) - self._checked_at >= SWEEP_S:
            await asyncio.to_thread(self._lease.check)
            self._checked_at = now

    def _work_and_commit(self, work: Callable[..., Checkpoint | None], arguments: tuple[Any, ...]) -> Checkpoint | None:
        self._fetched = []
        try:
            checkpoint = work(*arguments)
        except Exception:
            # State that someone else has moved on can break any assumption, and is no fault of this code.
            assert self._lease
            self._lease.check()
            raise
        if checkpoint:
            checkpoint.outboxes = {partition: box for partition, box in checkpoint.outboxes.items() if box}
            checkpoint.write(
                {f"outbox:{self.name}": {p: msgspec.msgpack.encode(box) for p, box in checkpoint.outboxes.items()}}
            )
            checkpoint.write(parcels.stored(self.next_stage, checkpoint.parcels))
            checkpoint.consumed = list(map(str, self._fetched))
            self.commit(checkpoint)
        return checkpoint

    async def _send(self, outboxes: dict[int, list[Message]], notices: list[Message]) -> None:
        if not outboxes:
            await self._sender.send(notices)
            return
        await self._confirm_lease()
        messages = [message for box in outboxes.values() for message in box]
        changes = Changes(self.store)
        changes.write({f"outbox:{self.name}": dict.fromkeys(outboxes, b"")})
        try:
            await self._sender.send(notices + messages)
            await asyncio.to_thread(self.commit, changes)
        except Exception:
            self._in_doubt.update(message for message in messages if message[0] == self.context.topics.predictions)
            raise

    async def _correct(self) -> None:
        """Send people's stored predictions until they are what was last sent; any newer one then follows it."""
        sent: set[Message] = set()
        while self._in_doubt:
            key = await asyncio.to_thread(self.context.check_state)
            sent = await asyncio.to_thread(as_stored, self.store, key, self._in_doubt) - sent
            self._in_doubt = sent
            await self._sender.send(sent)

    async def _recover(self, error: Exception) -> None:
        cause = "fenced" if isinstance(error, Fenced) else "redis" if isinstance(error, redis.RedisError) else "kafka"
        trouble = str(error) or type(error).__name__
        if trouble != self._trouble:
            _log.warning("going back to the stored state", stage=self.name, cause=cause, error=trouble)
        self._trouble = trouble
        self.failing_since = min(self.failing_since, time.monotonic()) if cause == "kafka" else inf
        metrics.RECOVERIES.labels(cause).inc()
        if cause == "redis":
            # After a failover the old connections lead to a replica, and the name to the new primary.
            self.store.redis.connection_pool.disconnect(inuse_connections=False)
        await self.release()
