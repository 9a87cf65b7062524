"""One worker process, from its start to its end."""

import asyncio
import gc
import signal
import sys
import traceback
from collections.abc import Coroutine
from typing import Any

import structlog
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from whenwhere.errors import UserError
from whenwhere.offline.compile_ahead import compile_ahead
from whenwhere.offline.places import places_of
from whenwhere.offline.warm_up import warm_up
from whenwhere.runtime.storage.connection import REDIS_ERRORS
from whenwhere.runtime.storage.store import Store, open_store
from whenwhere.runtime.streaming.connection import open_admin
from whenwhere.runtime.streaming.health import Health
from whenwhere.runtime.streaming.layout import StateCheck, has_run
from whenwhere.runtime.streaming.pipeline import Pipeline
from whenwhere.runtime.streaming.topics import Topics, end_offsets, ensure_topics
from whenwhere.settings import WorkerSettings
from whenwhere.web.server import serving

_log = structlog.get_logger()


class Supervisor:
    """Runs tasks until one fails or a signal asks the process to stop."""

    def __init__(self) -> None:
        loop = asyncio.get_running_loop()
        self._ended: asyncio.Future[None] = loop.create_future()
        self._tasks: set[asyncio.Task[None]] = set()
        for number in signal.SIGTERM, signal.SIGINT:
            loop.add_signal_handler(number, self._end, None)

    async def run(self, main: Coroutine[Any, Any, None]) -> None:
        """At the end `main` is cancelled first, and tidies up while the other tasks still run."""
        task = self.start(main)
        self._tasks.remove(task)
        try:
            await self._ended
        finally:
            task.cancel()
            await asyncio.wait([task])

    def start(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._reap)
        return task

    def cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _reap(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        try:
            task.result()
        except asyncio.CancelledError as error:
            # Nobody asked it to stop: something that it waited for was cancelled, and its work is left undone.
            if not task.cancelling():
                self._end(RuntimeError().with_traceback(error.__traceback__))
        except Exception as error:
            self._end(error)

    def _end(self, error: BaseException | None) -> None:
        if not self._ended.done():
            self._ended.set_exception(error) if error else self._ended.set_result(None)


async def run_worker(settings: WorkerSettings) -> None:
    """Returns on SIGTERM or SIGINT; raises what the worker cannot recover from."""
    supervisor = Supervisor()
    async with open_admin(settings) as admin:
        with open_store(settings) as store:
            try:
                await supervisor.run(_work(settings, store, admin, supervisor))
            except (UserError, OSError, KafkaError, *REDIS_ERRORS):
                raise
            except Exception as error:
                # Its message is left out, because it may quote a check-in.
                name = type(error).__name__
                _log.error("worker failed", error=name, stack=traceback.format_tb(error.__traceback__))
                raise UserError(f"The worker stopped on an unexpected {name}; the log says where.") from None
    _log.info("worker stopped")


async def _work(settings: WorkerSettings, store: Store, admin: AIOKafkaAdminClient, supervisor: Supervisor) -> None:
    places, partitions = places_of(settings), await ensure_topics(admin, settings, *Topics(settings).all)
    offsets = await end_offsets(settings, partitions, Topics(settings).of_stage)
    # Kafka is asked before Redis, so that a worker starting beside this one cannot look like lost state.
    check_state = StateCheck(settings, store, places, offsets, await has_run(settings, partitions))
    check_state()
    pipeline = Pipeline(settings, store, places, partitions, check_state, supervisor.start)
    health = Health(pipeline, admin, check_state)
    async with serving(settings, store, places, health):
        await asyncio.gather(pipeline.look_at_inputs(), asyncio.to_thread(_warm_up, settings))
        _tune_interpreter()
        try:
            for work in pipeline.start(), health.watch_servers(), health.announce():
                supervisor.start(work)
            await asyncio.Future()
        finally:
            await pipeline.drain()
            supervisor.cancel()
            await pipeline.leave()


def _warm_up(settings: WorkerSettings) -> None:
    compile_ahead(settings, _log.info)
    warm_up(settings)


def _tune_interpreter() -> None:
    gc.freeze()
    # The event loop waits up to this long for each turn while a stage computes in its thread.
    sys.setswitchinterval(0.001)
