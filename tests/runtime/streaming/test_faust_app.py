"""Each use of a private name of Faust or aiokafka, and the behaviour that makes it necessary."""

import asyncio
import inspect
import uuid
from contextlib import aclosing, asynccontextmanager

import faust
import pytest
from aiokafka.consumer.fetcher import Fetcher
from aiokafka.coordinator.assignors.roundrobin import RoundRobinPartitionAssignor
from aiokafka.errors import InvalidSessionTimeoutError
from confluent_kafka.admin import AdminClient
from faust.tables.recovery import Recovery
from faust.transport.consumer import Consumer
from faust.transport.drivers import aiokafka as driver

from whenwhere.runtime.streaming import faust_app
from whenwhere.runtime.streaming.connection import new_consumer, open_admin
from whenwhere.runtime.streaming.faust_app import App, make_app
from whenwhere.runtime.streaming.sender import Sender
from whenwhere.runtime.streaming.topics import Topics, ensure_topics
from whenwhere.settings import WorkerSettings


class IdleStage:
    name = "idle"

    def __init__(self, topic):
        self.topic, self.serving, self.received = topic, asyncio.Event(), asyncio.Queue()

    def receive(self, *record):
        self.received.put_nowait(record)

    async def follow(self):
        pass

    async def serve(self):
        self.serving.set()
        try:
            await asyncio.Future()
        finally:
            self.serving.clear()


@asynccontextmanager
async def running_app(kafka, **options):
    options.setdefault("topic_prefix", f"{uuid.uuid4().hex}-")
    settings = WorkerSettings(kafka=kafka.address, partitions=1, **options)
    async with asyncio.timeout(120):
        async with open_admin(settings) as admin:
            await ensure_topics(admin, settings, *Topics(settings).all)
        stage = IdleStage(Topics(settings).detect)
        app = make_app(settings, [stage], asyncio.create_task)
        starting = asyncio.create_task(app.start())
        try:
            yield settings, app, stage
        finally:
            starting.cancel()
            await app.stop()


async def until(question):
    while not await question():  # noqa: ASYNC110
        await asyncio.sleep(0.02)


@pytest.mark.parametrize("name", ["_create_directories", "_producer_flush", "_on_rebalance_when_stopped"])
def test_faust_still_calls_the_methods_that_are_overridden(name):
    assert (
        inspect.signature(getattr(faust.App, name)).parameters.keys()
        == inspect.signature(vars(App)[name]).parameters.keys()
    )
    assert f"self.{name}(" in inspect.getsource(faust.App)


def test_faust_still_seeks_and_drops_records_where_that_is_overridden():
    assert "consumer.perform_seek" in inspect.getsource(Recovery)
    assert "self._read_offset.__getitem__" in inspect.getsource(Consumer._drain_messages)
    assert "self._fetch_max_wait_ms" in inspect.getsource(Fetcher._get_actions_per_node)


def test_faust_still_never_checks_the_coordinator_for_errors():
    assert "check_errors" not in inspect.getsource(driver)


def test_agent_runs_its_stage_and_hands_it_records_from_any_offset_with_no_folder_or_producer(
    kafka, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)

    async def scenario():
        async with running_app(kafka) as (settings, app, stage), aclosing(Sender(settings)) as sender:
            await sender.send((stage.topic, 0, None, value) for value in (b"a", b"b", b"c"))
            await stage.serving.wait()
            await until(app.in_group)
            for start in 1, 2, 0:
                await app.follow(stage.topic, {0: start}, set())
                for offset in range(start, 3):
                    assert await stage.received.get() == (0, offset, b"abc"[offset : offset + 1])
            assert not app.producer.started
            assert app.consumer._thread._thread.daemon
            assert not app.topics.acks_enabled_for(Topics(settings).detect)
        assert not stage.serving.is_set()

    asyncio.run(scenario())
    assert not list(tmp_path.iterdir())


def test_in_group_asks_the_broker_without_waiting_for_the_next_heartbeat(kafka):
    async def scenario():
        async with running_app(kafka, session_timeout_s=1500) as (settings, app, _):
            assert not await app.in_group()
            await until(app.in_group)
            await app.check_group()
            topics = Topics(settings)
            async with new_consumer(
                settings, group_id=topics.worker_group, partition_assignment_strategy=[RoundRobinPartitionAssignor]
            ) as newcomer:
                newcomer.subscribe([topics.detect])

                async def rebalancing():
                    return not await app.in_group()

                await until(rebalancing)
                await until(app.in_group)

    asyncio.run(scenario())


def test_app_that_meets_a_rebalance_as_it_stops_still_leaves_its_group(kafka):
    async def scenario():
        async with running_app(kafka, session_timeout_s=1500) as (settings, app, _):

            @app.on_before_shutdown.connect
            async def rebalance(*_, **__):
                await app._on_partitions_revoked(set())
                await asyncio.sleep(0.2)

            await until(app.in_group)
        return Topics(settings).worker_group

    group = asyncio.run(scenario())
    admin = AdminClient({"bootstrap.servers": kafka.address})
    assert admin.describe_consumer_groups([group])[group].result().members == []


def test_worker_with_no_partition_stays_in_its_group_for_as_long_as_it_checks(kafka, monkeypatch):
    monkeypatch.setattr(faust_app, "_UNATTENDED_S", 3)

    async def scenario():
        async with (
            running_app(kafka) as (settings, one, _),
            running_app(kafka, topic_prefix=settings.topic_prefix) as (_, other, _),
        ):

            async def check_both():
                await asyncio.gather(one.check_group(), other.check_group())
                return await one.in_group() and await other.in_group()

            await until(check_both)
            spare = other if one.consumer.assignment() else one
            for _ in range(50):
                await check_both()
                await asyncio.sleep(0.1)
            await until(check_both)

            async def has_left():
                return not await spare.in_group()

            await until(has_left)

    asyncio.run(scenario())


def test_check_group_raises_what_keeps_the_worker_out_of_its_group(kafka):
    async def scenario():
        # Brokers accept a session of half an hour at most.
        async with running_app(kafka, session_timeout_s=7200) as (_, app, _):
            await until(app.check_group)

    with pytest.raises(InvalidSessionTimeoutError):
        asyncio.run(scenario())
