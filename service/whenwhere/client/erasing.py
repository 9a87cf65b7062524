"""Asking for an erasure, and waiting until every stage has applied it."""

import asyncio
import time

from whenwhere.client.publisher import open_publisher
from whenwhere.client.status import input_spans
from whenwhere.settings import PublisherSettings
from whenwhere.storage.parcels import waiting
from whenwhere.storage.progress import Progress
from whenwhere.storage.store import open_store
from whenwhere.streaming.connection import open_admin
from whenwhere.streaming.topics import Topics


async def erase(settings: PublisherSettings, user: str, wait_s: float) -> bool:
    """Says whether the person was gone from Redis within `wait_s`. The request stands either way."""
    async with open_publisher(settings) as publisher, open_admin(settings) as admin:
        with open_store(settings) as store:
            await publisher.erasure(user)
            spans = await input_spans(settings, admin)
            ends = {tp: span.end for tp, span in spans.items() if tp.topic == Topics(settings).erasures}
            deadline, rounds = time.monotonic() + wait_s, None
            while time.monotonic() < deadline:
                progress = Progress.load(store)
                if rounds is None and all(progress.offsets.get(tp, 0) >= end for tp, end in ends.items()):
                    rounds = progress.rounds
                if rounds is not None and waiting(store).oldest_round >= rounds:
                    return True
                await asyncio.sleep(0.05)
    return False
