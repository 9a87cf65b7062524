"""The Faust app: two agents, which hand their topics' records to the detector and the predictor.

The overrides of Faust's private names are all here. `test_faust_app.py` fails if one moves.
"""

import asyncio
import logging
from collections.abc import Callable, Coroutine, Sequence
from typing import Any

import faust
from aiokafka import TopicPartition
from faust.auth import SASLCredentials, SSLCredentials
from faust.types import TP
from mode.threads import WorkerThread

from whenwhere.runtime.streaming.agent import Agent
from whenwhere.runtime.streaming.connection import client_options
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import WorkerSettings

_REBALANCE_S = 30
_METADATA_S = 5
"""How soon the group notices new partitions."""
_FETCH_WAIT_MS = 100
"""Also the longest that a seek waits behind an empty fetch. Faust fixes it at 1,500."""
_UNATTENDED_S = 120
"""A worker whose event loop has not run for this long leaves the group."""

type Supervise = Callable[[Coroutine[Any, Any, None]], asyncio.Task[None]]
"""Starts a task whose failure ends the worker."""


class _DaemonThread(WorkerThread):
    """The consumer cannot stop while Kafka is unreachable, and its usual thread would keep the process alive."""

    def start(self) -> None:
        self.daemon = True
        super().start()


class App(faust.App):
    logger = logging.getLogger("faust.app")

    class BootStrategy(faust.App.BootStrategy):
        # Faust's producer is not idempotent, and only logs a failed send.
        enable_kafka_producer = False

    def _create_directories(self) -> None:
        """There are no tables, and the working directory may be read-only."""

    async def _producer_flush(self, logger: Any) -> None:
        """Faust flushes its producer on every rebalance, started or not."""

    def _on_rebalance_when_stopped(self) -> None:
        """Faust would close the consumer's connections here, before it has left the group."""

    async def follow(self, topic: str, offsets: dict[int, int], paused: set[int]) -> None:
        """Read from the offsets that are stored with the state. Faust's own are never committed."""
        wanted = {TP(topic, partition): offset for partition, offset in offsets.items()}

        async def seek(_: Any) -> None:
            consumer = self.consumer._thread._consumer
            consumer._fetcher._fetch_max_wait_ms = _FETCH_WAIT_MS
            own = [TopicPartition(*tp) for tp in wanted.keys() & consumer.assignment()]
            for tp in own:
                consumer.seek(tp, wanted[tp])

        await self._ask_coordinator(seek)
        self.consumer.resume_partitions(wanted.keys() & self.consumer.assignment())
        self.consumer.pause_partitions(TP(topic, partition) for partition in paused)

    async def check_group(self) -> None:
        """Raise what the group coordinator has failed with. Faust never asks, and would hang outside its group."""

        async def check(coordinator: Any) -> None:
            # Faust does not fetch while it has no partition, and aiokafka leaves the group when nobody fetches.
            with coordinator._subscription.fetch_context():
                pass
            coordinator.check_errors()

        await self._ask_coordinator(check)

    async def in_group(self) -> bool:
        """Whether the broker, asked now, says that this worker's assignment stands."""

        async def beat(coordinator: Any) -> bool:
            # There is no heartbeat task while a rebalance is under way.
            if coordinator._heartbeat_task is None or coordinator.coordinator_id is None:
                return False
            return await coordinator._do_heartbeat() and not coordinator._rejoin_needed_fut.done()

        return bool(await self._ask_coordinator(beat))

    async def _ask_coordinator(self, question: Callable[[Any], Coroutine[Any, Any, object]]) -> object:
        thread = self.consumer._thread
        if thread._consumer is None or thread._consumer._coordinator is None:
            return None
        asked = asyncio.run_coroutine_threadsafe(question(thread._consumer._coordinator), thread.thread_loop)
        return await asyncio.wrap_future(asked)


def make_app(settings: WorkerSettings, agents: Sequence[Agent], supervise: Supervise) -> App:
    """Each stage runs under `supervise` for as long as its agent does."""
    app = App(
        Topics(settings).worker_group,
        broker=[f"kafka://{broker}" for broker in settings.kafka.split(",")],
        broker_client_id="whenwhere",
        broker_credentials=_credentials(settings),
        broker_session_timeout=settings.session_timeout_s,
        broker_request_timeout=max(settings.session_timeout_s, _REBALANCE_S) + 5,
        broker_max_poll_interval=_UNATTENDED_S,
        broker_rebalance_timeout=_REBALANCE_S,
        broker_heartbeat_interval=settings.session_timeout_s / 10,
        consumer_auto_offset_reset="latest",
        consumer_metadata_max_age_ms=_METADATA_S * 1000,
        stream_buffer_maxsize=64,
        stream_wait_empty=False,
        # With no standbys Faust deals partitions round-robin, which keeps the intake and the first area apart.
        table_standby_replicas=0,
        topic_allow_declare=False,
        topic_disable_leader=True,
        web_enabled=False,
        # Faust would take BROKER_URL, WEB_PORT and others from the environment, over what is given here.
        env={},
        loop=asyncio.get_running_loop(),
    )
    for stage in agents:
        app.agent(app.topic(stage.topic, value_serializer="raw", acks=False), name=stage.name)(_agent(stage, supervise))

    async def seek_to_stored() -> None:
        await asyncio.gather(*(stage.follow() for stage in agents))

    app.consumer._thread.Worker = _DaemonThread
    app.consumer.perform_seek = seek_to_stored
    app.consumer._read_offset = _NoOffsets()
    return app


class _NoOffsets(dict[TP, None]):
    """Faust drops records from before the last that it delivered, also when that one was fetched before a seek."""

    def __getitem__(self, _: TP) -> None:
        return None


def _agent(stage: Agent, supervise: Supervise) -> Any:
    async def agent(stream: Any) -> None:
        serving = supervise(stage.serve())
        try:
            async for event in stream.events():
                stage.receive(event.message.partition, event.message.offset, event.value)
        finally:
            serving.cancel()

    return agent


def _credentials(settings: WorkerSettings) -> SASLCredentials | SSLCredentials | None:
    tls = client_options(settings).get("ssl_context")
    if settings.kafka_sasl:
        password = settings.kafka_password.get_secret_value()
        return SASLCredentials(
            username=settings.kafka_username, password=password, ssl_context=tls, mechanism=settings.kafka_sasl
        )
    return SSLCredentials(tls) if tls else None
