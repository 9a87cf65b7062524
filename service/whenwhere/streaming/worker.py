"""One worker process: starts the stages, follows the group's rebalances, and watches its own health."""

import asyncio
import gc
import signal
import sys
import time
from collections.abc import Coroutine, Iterable
from contextlib import AsyncExitStack, suppress
from typing import Any

import redis
import structlog
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from whenwhere.engine.warm_up import warm_up
from whenwhere.settings import WorkerSettings
from whenwhere.storage.meta import adopt
from whenwhere.storage.parcels import DETECT, PREDICT
from whenwhere.storage.store import Store, open_store
from whenwhere.streaming import metrics
from whenwhere.streaming.connection import new_consumer, open_admin
from whenwhere.streaming.detector_stage import DetectorStage
from whenwhere.streaming.faust_app import App, make_app
from whenwhere.streaming.inputs import EndOffsets
from whenwhere.streaming.intake_stage import IntakeStage
from whenwhere.streaming.layout import layout_of
from whenwhere.streaming.predictor_stage import PredictorStage
from whenwhere.streaming.sender import Sender
from whenwhere.streaming.stage import Context, Stage
from whenwhere.streaming.topics import Topics, ensure_topics, partition_counts, partitions_of
from whenwhere.web.server import serving

WEDGED_AFTER_S = 120
_WATCH_EVERY_S = 1.0
_ASK_TIMEOUT_S = 3
_HANDOVER_TIMEOUT_S = 10

_log = structlog.get_logger()


class Worker:
    def __init__(self, settings: WorkerSettings, store: Store, admin: AIOKafkaAdminClient) -> None:
        self._settings = settings
        self._store = store
        self._admin = admin
        self._topics = Topics(settings)
        self._stages: dict[str, Stage] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._done: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._unreachable: list[str] = []
        self._has_run = False

    def liveness_problems(self) -> list[str]:
        wedged = [
            name
            for name, stage in self._stages.items()
            if time.monotonic() - stage.last_turn > WEDGED_AFTER_S
        ]
        return [f"the {name} stage has been stuck for over {WEDGED_AFTER_S} s" for name in wedged]

    def readiness_problems(self) -> list[str]:
        claimed = self._stages and all(stage.ready for stage in self._stages.values())
        return [f"{server} is unreachable" for server in self._unreachable] + (
            [] if claimed else ["partitions are not claimed"]
        )

    async def run(self) -> None:
        """Returns on SIGTERM or SIGINT; raises whatever a stage cannot recover from."""
        settings, loop = self._settings, asyncio.get_running_loop()
        self._partitions = await ensure_topics(self._admin, settings)
        ends = await self._look_at_inputs()
        self._check_state()
        self._has_run = True
        async with AsyncExitStack() as stack:
            await stack.enter_async_context(serving(settings, self._store, self))
            await asyncio.to_thread(warm_up, settings)
            self._sender = Sender(settings)
            stack.push_async_callback(self._sender.aclose)
            context = Context(
                settings,
                self._store,
                self._sender,
                self._topics,
                self._partitions,
                self._check_state,
                self._notify,
            )
            intake = IntakeStage(context, ends)
            self._stages = {
                stage.name: stage for stage in (intake, DetectorStage(context), PredictorStage(context))
            }
            agents = {self._topics.detect: self._stages[DETECT], self._topics.predict: self._stages[PREDICT]}
            app = make_app(settings, agents, self._supervise)
            app.on_partitions_revoked.connect(self._on_revoked)
            app.on_partitions_assigned.connect(self._on_assigned)
            _tune_interpreter()
            for number in signal.SIGTERM, signal.SIGINT:
                loop.add_signal_handler(number, self._finish, None)
            stack.push_async_callback(self._stop, app, intake)
            for task in intake.serve(), app.start(), self._watch(app, intake):
                self._supervise(task)
            await self._done

    async def _look_at_inputs(self) -> EndOffsets:
        """Asked before Redis is, so that a worker starting beside this one cannot look like lost state."""
        inputs, ends = partitions_of(self._partitions, *self._topics.inputs), EndOffsets()
        async with new_consumer(self._settings, group_id=self._topics.input_group) as consumer:
            ends.add(await consumer.end_offsets(inputs), time.monotonic())
            self._has_run = any(await asyncio.gather(*map(consumer.committed, inputs)))
        return ends

    def _check_state(self) -> bytes:
        layout = layout_of(self._settings, self._partitions)
        stored_key = adopt(self._store.redis, self._store.keys, layout, self._has_run)
        key = self._settings.erasure_key
        return key.get_secret_value().encode() if key else stored_key

    async def _notify(self, stage_name: str, partitions: Iterable[int]) -> None:
        if partitions := set(partitions):
            stage, topic = (
                self._stages[stage_name],
                self._topics.detect if stage_name == DETECT else self._topics.predict,
            )
            if partitions & stage.partitions:
                stage.woken.set()
            await self._sender.send(
                (topic, partition, None, b"{}") for partition in partitions - stage.partitions
            )

    async def _on_revoked(self, *_: object, **__: object) -> None:
        """Finish the batches in hand, so that the next owner has nothing to send again."""
        for stage in self._stages.values():
            stage.assigned = None
        with suppress(TimeoutError):
            async with asyncio.timeout(_HANDOVER_TIMEOUT_S):
                for stage in self._stages.values():
                    async with stage.working:
                        pass

    async def _on_assigned(self, _: App, assigned: set[TopicPartition], **__: object) -> None:
        detect, predict = (
            {tp.partition for tp in assigned if tp.topic == topic}
            for topic in (self._topics.detect, self._topics.predict)
        )
        intake = {0} if self._partitions[self._topics.detect] - 1 in detect else set()
        for stage, partitions in zip(self._stages.values(), (intake, detect, predict), strict=True):
            stage.assigned = frozenset(partitions)
            stage.woken.set()

    async def _watch(self, app: App, intake: IntakeStage) -> None:
        was_ready = False
        while True:
            if app.crash_reason:
                raise app.crash_reason
            try:
                await app.check_group()
            except KafkaError as error:
                _log.warning("the consumer group failed and is rejoined", error=type(error).__name__)
            asked = {"Kafka": self._ask_kafka(intake), "Redis": asyncio.to_thread(self._check_state)}
            self._unreachable = [server for server, question in asked.items() if not await _answers(question)]
            ready = not self.readiness_problems()
            metrics.READY.set(ready)
            if ready != was_ready:
                _log.info("worker ready" if ready else "worker not ready", problems=self.readiness_problems())
            was_ready = ready
            await asyncio.sleep(_WATCH_EVERY_S if ready else _WATCH_EVERY_S / 10)

    async def _ask_kafka(self, intake: IntakeStage) -> None:
        self._partitions.update(await partition_counts(self._admin, self._topics.all))
        await intake.report()

    def _supervise(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run a task whose failure ends the worker."""

        def ended(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (error := task.exception()):
                self._finish(error)

        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(ended)
        return task

    def _finish(self, error: BaseException | None) -> None:
        if not self._done.done():
            self._done.set_exception(error) if error else self._done.set_result(None)

    async def _stop(self, app: App, intake: IntakeStage) -> None:
        await self._on_revoked()
        for task in self._tasks:
            task.cancel()
        for leave in intake.report(), intake.release(), app.stop():
            await _answers(leave)
        _log.info("worker stopped")


async def _answers(question: Coroutine[Any, Any, object]) -> bool:
    try:
        async with asyncio.timeout(_ASK_TIMEOUT_S):
            await question
    except (KafkaError, redis.RedisError, TimeoutError):
        return False
    return True


def _tune_interpreter() -> None:
    # Batches make many short-lived tuples and almost no cycles, so frequent collections would find nothing.
    gc.freeze()
    gc.set_threshold(200_000, 50, 100)
    # The event loop waits up to this long for each turn while a stage computes in its thread.
    sys.setswitchinterval(0.001)


async def run_worker(settings: WorkerSettings) -> None:
    async with open_admin(settings) as admin:
        with open_store(settings) as store:
            await Worker(settings, store, admin).run()
