"""The commit protocol, which every stage follows.

1. Claim the shards of its partitions in Redis, which fences any earlier owner, and load their state.
2. Work on a batch, off the event loop.
3. Send the outputs, and wait until Kafka has them.
4. Commit each shard's state with its place in the stage's topic, unless fenced.

After any trouble with Redis or Kafka a stage forgets all it holds in memory and starts again at step 1. It then does
the same batches again, under the same numbers, and the next stage drops those that it has seen.
"""

import asyncio
import threading
import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from math import inf
from typing import Any, ClassVar

import structlog
from aiokafka.errors import KafkaError

from whenwhere.places.scheme import Places
from whenwhere.runtime.storage.connection import REDIS_ERRORS, reconnect
from whenwhere.runtime.storage.keys import Keys
from whenwhere.runtime.storage.lease import Changes, Lease
from whenwhere.runtime.storage.store import Fenced, Store
from whenwhere.runtime.streaming import metrics
from whenwhere.runtime.streaming.sender import Message, Sender
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import WorkerSettings

SWEEP_S = 1.0
"""How often an idle stage checks that it still holds its lease."""
_RETRY_S = 0.25

_log = structlog.get_logger()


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
    in_group: Callable[[], Awaitable[bool]]
    """Asks Kafka whether this worker's assignment still stands."""
    batches_done: Callable[[], int | None]
    """As `Store.batches_done`, or None unless this worker has all of the predictor's shards."""
    wake: Callable[[], None]
    """The other stages, which may be waiting for a commit."""
    computing: threading.Lock = field(default_factory=threading.Lock)
    """Stages take turns. Left to share the interpreter they would all finish, and then all wait for Redis, together."""


@dataclass
class Checkpoint:
    """The result of step 2."""

    keys: Keys
    changes: dict[int, Changes] = field(default_factory=dict)
    messages: list[Message] = field(default_factory=list)

    def __getitem__(self, shard: int) -> Changes:
        return self.changes.get(shard) or self.changes.setdefault(shard, Changes(self.keys, shard))

    @property
    def counts(self) -> Counter[str]:
        total: Counter[str] = Counter()
        for own in self.changes.values():
            for name, count in own.counts.items():
                total[name] += count
        return total


class Stage(ABC):
    name: ClassVar[str]
    lease: Lease

    def __init__(self, context: Context) -> None:
        self.context = context
        self.store = context.store
        self.sender = Sender(context.settings)
        self.assigned: frozenset[int] | None = None
        """None while the group is rebalancing."""
        self.partitions = frozenset[int]()
        """Those that are claimed and loaded."""
        self.working = asyncio.Lock()
        self.woken = asyncio.Event()
        self.last_turn = time.monotonic()
        self.failing_since = inf
        """When Kafka began to fail it, if no batch has gone through since."""
        self._checked_at = 0.0
        self._trouble: str | None = None

    @abstractmethod
    async def load(self) -> None: ...

    @abstractmethod
    async def unload(self) -> None: ...

    @abstractmethod
    async def step(self) -> float:
        """Do some work. Returns how long to wait, unless woken, before the next step."""

    @property
    def problem(self) -> str | None:
        """Why the stage is not working, if it is not."""
        return self._trouble or (None if self.assigned == self.partitions else "partitions are not claimed")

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
                    pause_s = await self.turn()
                except (Fenced, *REDIS_ERRORS, KafkaError, TimeoutError) as error:
                    await self._recover(error)
                    pause_s = None
            if pause_s is None:
                await asyncio.sleep(_RETRY_S)
            elif pause_s:
                with suppress(TimeoutError):
                    async with asyncio.timeout(pause_s):
                        await self.woken.wait()

    async def turn(self) -> float:
        assigned = self.assigned
        if assigned is not None and assigned != self.partitions:
            await self.release()
            if assigned:
                # A worker that was frozen or cut off must not take partitions back from their new owner.
                if not await self.context.in_group() or self.assigned is not assigned:
                    return 0.05
                await self._claim(assigned)
        pause_s = SWEEP_S
        if self.assigned and self.partitions:
            await self.confirm_lease()
            pause_s = await self.step()
        self._trouble = None
        return pause_s

    async def run_batch(
        self,
        work: Callable[..., Checkpoint | None],
        *arguments: Any,
        meanwhile: Callable[[], Coroutine[Any, Any, None]] | None = None,
    ) -> Checkpoint | None:
        """Steps 2 to 4. `work` runs in a thread, and returns None if there was nothing to do.

        `meanwhile` runs beside steps 3 and 4, which mostly wait for the servers.
        """
        if checkpoint := await asyncio.to_thread(self._work, work, arguments):
            async with _beside(meanwhile):
                await self.confirm_lease()
                await self.send(checkpoint)
                await asyncio.to_thread(self.commit, checkpoint)
                self.context.wake()
                metrics.record(checkpoint.counts)
                if any(own.moved_to for own in checkpoint.changes.values()):
                    self.failing_since = inf
        return checkpoint

    async def send(self, checkpoint: Checkpoint) -> None:
        await self.sender.send(checkpoint.messages)

    def commit(self, checkpoint: Checkpoint) -> None:
        self.lease.commit(checkpoint.changes)

    async def confirm_lease(self) -> None:
        if (now := time.monotonic()) - self._checked_at >= SWEEP_S:
            await asyncio.to_thread(self.lease.check)
            self._checked_at = now

    async def release(self) -> None:
        self.partitions = frozenset()
        await self.unload()

    async def close(self) -> None:
        await self.release()
        await self.sender.aclose()

    async def _claim(self, partitions: frozenset[int]) -> None:
        self._checked_at = time.monotonic()
        await asyncio.to_thread(self.context.check_state)
        self.lease = await asyncio.to_thread(Lease, self.store, self.name, partitions)
        # Again: whatever happens to the state after this check also takes the lease with it.
        await asyncio.to_thread(self.context.check_state)
        await self.load()
        self.partitions = partitions
        _log.info("partitions claimed", stage=self.name, partitions=sorted(partitions))

    def _work(self, work: Callable[..., Checkpoint | None], arguments: tuple[Any, ...]) -> Checkpoint | None:
        try:
            return work(*arguments)
        except Exception:
            # State that someone else has moved on can break any assumption, and is no fault of this code.
            self.lease.check()
            raise

    async def _recover(self, error: Exception) -> None:
        cause = "fenced" if isinstance(error, Fenced) else "redis" if isinstance(error, REDIS_ERRORS) else "kafka"
        trouble = str(error) or type(error).__name__
        if cause == "redis":
            # redis-py quotes the start of the command that failed in a pipeline, which may name a person.
            trouble = trouble.rpartition(" of pipeline caused error: ")[2]
            reconnect(self.store.redis)
        if trouble != self._trouble:
            _log.warning("going back to the stored state", stage=self.name, cause=cause, error=trouble)
        self._trouble = trouble
        self.failing_since = min(self.failing_since, time.monotonic()) if cause == "kafka" else inf
        metrics.RECOVERIES.labels(cause).inc()
        await self.release()


@asynccontextmanager
async def _beside(other: Callable[[], Coroutine[Any, Any, None]] | None) -> AsyncIterator[None]:
    """Unlike in a task group, its failure does not cut the block short, which would leave a commit running."""
    task = other and asyncio.create_task(other())
    try:
        yield
        if task:
            await task
    finally:
        if task and not task.cancel() and not task.cancelled():
            task.exception()  # or asyncio would log it beside the block's own
