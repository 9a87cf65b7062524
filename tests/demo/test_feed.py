import asyncio
import time
from contextlib import suppress

import pytest
from confluent_kafka import Consumer, TopicPartition

from whenwhere.demo.fake_redis import fake_redis
from whenwhere.demo.feed import MAX_UNREAD, Feed
from whenwhere.demo.kafka import embedded_kafka
from whenwhere.demo.sources import from_files
from whenwhere.messages.inputs import CheckIn
from whenwhere.runtime.client.publisher import open_publisher
from whenwhere.runtime.storage.store import open_store
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import PublisherSettings


def published_with_no_worker(check_ins, per_second, expected):
    """The check-ins held once `expected` have been sent, and the feed has had time to send more."""

    async def play(settings, consumer):
        def held():
            spans = [consumer.get_watermark_offsets(TopicPartition("checkins", p)) for p in range(4)]
            return sum(end - start for start, end in spans)

        with open_store(settings) as store:
            async with open_publisher(settings, *Topics(settings).inputs) as publisher:
                feed = asyncio.create_task(Feed(publisher, store).play(from_files("", check_ins, []), per_second))
                while held() < expected and not feed.done():  # noqa: ASYNC110
                    await asyncio.sleep(0.05)
                with suppress(TimeoutError):
                    await asyncio.wait_for(feed, 1)
        return held()

    with embedded_kafka(Topics(PublisherSettings()).all) as kafka, fake_redis() as port:
        settings = PublisherSettings(kafka=kafka, redis=f"redis://127.0.0.1:{port}", redis_never_evicts=True)
        with Consumer({"bootstrap.servers": kafka, "group.id": "test"}) as consumer:
            return asyncio.run(play(settings, consumer))


@pytest.mark.parametrize("count", [20_000, 60_000], ids=["paced", "history"])
def test_the_feed_waits_for_the_worker(count):
    check_ins = [CheckIn(1e9 + i, "a", 1.0, 2.0) for i in range(count)]
    assert published_with_no_worker(check_ins, 1e6, MAX_UNREAD) == MAX_UNREAD


def test_the_feed_waits_for_the_clock():
    check_ins = [CheckIn(time.time() + ahead_s, "a", 1.0, 2.0) for ahead_s in (-2, -1, 0, 3600)]
    assert published_with_no_worker(check_ins, 5, 3) == 3
