"""Whether a worker is alive, and whether it is ready."""

import asyncio
import time
from collections.abc import Awaitable, Callable

import structlog
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from whenwhere.runtime.storage.connection import REDIS_ERRORS
from whenwhere.runtime.streaming import metrics
from whenwhere.runtime.streaming.layout import StateCheck
from whenwhere.runtime.streaming.pipeline import Pipeline
from whenwhere.runtime.streaming.topics import partition_counts

WEDGED_AFTER_S = 120
_ASK_EVERY_S = 0.5
"""Well under the time that old check-ins wait in the merge, so that a new partition is not passed over."""
_ASK_TIMEOUT_S = 3

_log = structlog.get_logger()


class Health:
    def __init__(self, pipeline: Pipeline, admin: AIOKafkaAdminClient, check_state: StateCheck) -> None:
        self._pipeline = pipeline
        self._admin = admin
        self._check_state = check_state
        self._server_problems: list[str] = []
        self._kafka_failed_at = time.monotonic()
        self._outside_group_since: float | None = None

    def liveness_problems(self) -> list[str]:
        """What a restart could cure, which a server's outage is not."""
        long_ago = time.monotonic() - WEDGED_AFTER_S
        problems = [
            f"the {stage.name} stage has been stuck for over {WEDGED_AFTER_S} s"
            for stage in self._pipeline.stages
            if stage.assigned and stage.last_turn < long_ago
        ]
        failing = [stage.name for stage in self._pipeline.stages if stage.problem and stage.failing_since < long_ago]
        if self._kafka_failed_at < long_ago and (failing or self._pipeline.intake.moved_at < long_ago):
            names = " and ".join(failing or ["intake"])
            problems.append(f"Kafka answers, but the {names} stage has got nowhere for over {WEDGED_AFTER_S} s")
        if self._outside_group_since is not None and self._outside_group_since < long_ago:
            problems.append(f"Kafka answers, but the worker has been outside its group for over {WEDGED_AFTER_S} s")
        return problems

    def readiness_problems(self) -> list[str]:
        stages = self._pipeline.stages
        return self._server_problems + [f"{stage.name}: {problem}" for stage in stages if (problem := stage.problem)]

    async def announce(self) -> None:
        """Log each change of readiness, and of what is wrong with the servers."""
        announced: tuple[bool, list[str]] = False, []
        while True:
            problems = self.readiness_problems()
            if announced != (announced := (not problems, self._server_problems)):
                metrics.READY.set(not problems)
                _log.info("worker not ready" if problems else "worker ready", problems=problems)
            await asyncio.sleep(0.1)

    async def watch_servers(self) -> None:
        """Raises if Faust has crashed, or if the stored state is lost or no longer fits."""
        app = self._pipeline.app
        while True:
            if app.crash_reason:
                raise app.crash_reason
            kafka, group, store = await asyncio.gather(
                *map(_failure, (self._ask_kafka, app.check_group, self._ask_redis))
            )
            failures = {"Kafka": kafka, "the consumer group": group, "Redis": store}
            self._server_problems = [f"{name} fails: {failure}" for name, failure in failures.items() if failure]
            if kafka:
                self._kafka_failed_at = time.monotonic()
            if kafka or not (group or self._pipeline.intake.assigned is None):
                self._outside_group_since = None
            else:
                self._outside_group_since = self._outside_group_since or time.monotonic()
            await asyncio.sleep(_ASK_EVERY_S)

    async def _ask_kafka(self) -> None:
        context = self._pipeline.context
        counts = await partition_counts(self._admin, context.topics.all)
        if missing := [topic for topic in context.topics.all if topic not in counts]:
            raise KafkaError(f"the topic {missing[0]} is gone; a worker creates it when it starts")
        # The outputs' counts decide where a key's records go, and stay as they were at the start.
        growing = *context.topics.inputs, context.topics.detect, context.topics.predict
        context.partitions.update({topic: counts[topic] for topic in growing})
        await self._pipeline.intake.report()

    async def _ask_redis(self) -> None:
        await asyncio.to_thread(self._check_state)


async def _failure(ask: Callable[[], Awaitable[None]]) -> str | None:
    """It makes the call itself: its task may be cancelled before it starts, and would leave a coroutine unawaited."""
    try:
        await asyncio.wait_for(ask(), _ASK_TIMEOUT_S)
    except (KafkaError, *REDIS_ERRORS, TimeoutError) as error:
        return str(error) or f"no answer in {_ASK_TIMEOUT_S} s"
    return None
