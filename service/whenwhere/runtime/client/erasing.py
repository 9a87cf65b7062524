"""Asking for an erasure, and waiting until every stage has applied it."""

import asyncio
import time
from collections.abc import Iterator

from whenwhere.runtime.client.publisher import open_publisher
from whenwhere.runtime.storage.keys import INTAKE
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.storage.store import Store, open_store
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import PublisherSettings


async def erase(settings: PublisherSettings, user: str, wait_s: float) -> bool:
    """Says whether Redis and `predictions` were rid of the person within `wait_s`. The request stands either way."""
    async with open_publisher(settings, Topics(settings).erasures) as publisher:
        with open_store(settings) as store:
            # Its own offset, since the topic's end stops short at any other producer's open transaction.
            partition, offset = (Topics(settings).erasures, 0), await publisher.erasure(user)
            deadline = time.monotonic() + wait_s
            for _ in _until_applied(store, partition, offset):
                if time.monotonic() >= deadline:
                    return False
                await asyncio.sleep(0.05)
    return True


def _until_applied(store: Store, partition: tuple[str, int], offset: int) -> Iterator[None]:
    while Progress.load(store).offsets.get(partition, 0) <= offset:
        yield
    [intake] = store.heads(INTAKE)
    while store.batches_done() < intake.batch:
        yield
