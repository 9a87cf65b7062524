"""Stopping a consumer cancels nobody who did not ask for it, and loses no cancellation that was asked for."""

import asyncio
import uuid

import pytest
from aiokafka import TopicPartition

from whenwhere.runtime.streaming.connection import new_consumer, open_admin
from whenwhere.runtime.streaming.inputs import Inputs
from whenwhere.runtime.streaming.topics import Topics, ensure_topics
from whenwhere.settings import WorkerSettings


@pytest.fixture
def settings(kafka):
    return WorkerSettings(kafka=kafka.address, partitions=1, topic_prefix=f"{uuid.uuid4().hex}-")


@pytest.fixture
def partition(settings):
    async def create():
        async with open_admin(settings) as admin:
            await ensure_topics(admin, settings, Topics(settings).check_ins)

    asyncio.run(create())
    return TopicPartition(Topics(settings).check_ins, 0)


async def turn_loop(times):
    for _ in range(times):
        await asyncio.sleep(0)


def test_consumer_that_stops_just_after_a_fetch_has_failed(settings, partition, caplog):
    async def scenario():
        async with asyncio.timeout(60), new_consumer(settings, retry_backoff_ms=1000) as consumer:
            await consumer.end_offsets([partition])
            consumer.assign([partition])
            consumer.seek(partition, 0)
            while "Failed fetch" not in caplog.text:
                await asyncio.sleep(0.05)
                for connection in list(consumer._client._conns.values()):
                    connection.close()
                await turn_loop(10)
        assert consumer._client._sync_task is None, "its client was left open"

    async def watched():
        [task], _ = await asyncio.wait([asyncio.create_task(scenario())])
        assert not task.cancelled()
        task.result()

    asyncio.run(watched())


def test_task_that_is_cancelled_while_its_consumer_stops(settings):
    async def scenario():
        for turns in range(1, 12):
            consumer = new_consumer(settings)
            await consumer.start()
            stopping = asyncio.create_task(consumer.stop())
            await turn_loop(turns)
            was_running = stopping.cancel()
            await asyncio.wait([stopping])
            assert stopping.cancelled() == was_running

    asyncio.run(scenario())


def test_inputs_that_stop_while_someone_waits_for_their_commit(settings, partition):
    async def scenario():
        inputs = await Inputs(settings, [partition]).start({}, {})
        waiting = asyncio.create_task(inputs.commit({partition: 0}))
        await turn_loop(1)
        assert not waiting.done()
        await inputs.stop()
        await asyncio.wait([waiting])
        assert not waiting.cancelled()

    asyncio.run(scenario())
