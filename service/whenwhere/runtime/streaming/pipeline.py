"""The three stages of one worker, and the partitions that the consumer group gives each of them."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from aiokafka import TopicPartition
from aiokafka.errors import KafkaError

from whenwhere.messages.batches import SHARDS
from whenwhere.places.scheme import Places
from whenwhere.runtime.storage.store import Store
from whenwhere.runtime.streaming.arrivals import Arrivals
from whenwhere.runtime.streaming.connection import new_consumer
from whenwhere.runtime.streaming.detector_stage import DetectorStage
from whenwhere.runtime.streaming.faust_app import Supervise, make_app
from whenwhere.runtime.streaming.intake_stage import IntakeStage
from whenwhere.runtime.streaming.predictor_stage import PredictorStage
from whenwhere.runtime.streaming.stage import Context
from whenwhere.runtime.streaming.topics import Topics, partitions_of
from whenwhere.settings import WorkerSettings

_HANDOVER_TIMEOUT_S = 10
_LEAVE_TIMEOUT_S = 3


class Pipeline:
    def __init__(
        self,
        settings: WorkerSettings,
        store: Store,
        places: Places,
        partitions: dict[str, int],
        check_state: Callable[[], bytes],
        supervise: Supervise,
    ) -> None:
        topics = Topics(settings)
        self.context = Context(
            settings, store, places, topics, partitions, check_state, self._in_group, self._batches_done, self._wake
        )
        self._arrivals = Arrivals(settings.settle_s)
        self.intake = IntakeStage(self.context, self._arrivals)
        self._agents = [
            kind(self.context, topics.of_stage[kind.name], self._follow) for kind in (DetectorStage, PredictorStage)
        ]
        self.stages = self.intake, *self._agents
        self.app = make_app(settings, self._agents, supervise)
        self.app.on_partitions_revoked.connect(self._on_revoked)
        self.app.on_partitions_assigned.connect(self._on_assigned)
        self._supervise = supervise
        self._draining = False

    async def look_at_inputs(self) -> None:
        """What is there now will have settled by the time the intake starts."""
        inputs = partitions_of(self.context.partitions, self.context.topics.check_ins)
        async with new_consumer(self.context.settings) as consumer:
            ends = await consumer.end_offsets(inputs)
        self._arrivals.see({tp.partition: end for tp, end in ends.items()}, time.time())

    async def start(self) -> None:
        self._supervise(self.intake.serve())
        await self.app.start()

    async def drain(self) -> None:
        """Take no more work, whatever the group assigns."""
        self._draining = True
        await self._on_revoked()

    async def leave(self) -> None:
        """Leave the group, so that the others need not wait for this worker's session to end."""
        await asyncio.gather(self._briefly(self.app.stop), *(self._briefly(stage.close) for stage in self.stages))

    @staticmethod
    async def _briefly(action: Callable[[], Awaitable[None]]) -> None:
        with suppress(KafkaError, TimeoutError):
            await asyncio.wait_for(action(), _LEAVE_TIMEOUT_S)

    async def _in_group(self) -> bool:
        return await self.app.in_group()

    def _batches_done(self) -> int | None:
        predictor = self._agents[-1]
        if not predictor.partitions or len(predictor.lease.held) < SHARDS:
            return None
        return min(head.batch for head in predictor.lease.heads)

    def _wake(self) -> None:
        for stage in self.stages:
            stage.woken.set()

    async def _follow(self, topic: str, offsets: dict[int, int], paused: set[int]) -> None:
        await self.app.follow(topic, offsets, paused)

    async def _on_revoked(self, *_: object, **__: object) -> None:
        """Finish the batches in hand, so that the next owner has nothing to send again."""
        for stage in self.stages:
            stage.assign(None)
        with suppress(TimeoutError):
            async with asyncio.timeout(_HANDOVER_TIMEOUT_S):
                for stage in self.stages:
                    async with stage.working:
                        pass

    async def _on_assigned(self, _: object, assigned: set[TopicPartition], **__: object) -> None:
        if self._draining:
            return
        for agent in self._agents:
            agent.assign(frozenset(tp.partition for tp in assigned if tp.topic == agent.topic))
        # The second partition, if there is one, keeps the intake apart from the first area.
        detect = self.context.topics.detect
        count = max(self.app.consumer.topic_partitions(detect) or 0, self.context.partitions[detect])
        has_intake = (detect, min(1, count - 1)) in assigned
        self.intake.assign(frozenset({0} if has_intake else ()))
