"""Publishes a source: its history as fast as the worker takes it, and the rest at a pace one can watch."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from itertools import islice
from math import ceil

from whenwhere.demo.sources import Script
from whenwhere.messages.inputs import CheckIn
from whenwhere.runtime.client.publisher import Publisher
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.storage.store import Store

MAX_UNREAD = 16_000
"""Messages that the worker has yet to take in. Many more could pass what the embedded broker keeps."""

_CHUNK = 2000
_TICK_S = 0.2


class Feed:
    def __init__(self, publisher: Publisher, store: Store) -> None:
        self._publisher = publisher
        self._store = store
        self._sent = 0

    async def play(self, source: Script, per_second: float) -> None:
        check_ins = iter(source.check_ins)
        await self._pour(self._publisher.friendships, iter(source.friendships))
        await self._pour(self._publisher.check_ins, islice(check_ins, source.history))
        await self._pace(check_ins, per_second)

    async def _pour[T](self, publish: Callable[[list[T]], Awaitable[None]], messages: Iterator[T]) -> None:
        while chunk := list(islice(messages, _CHUNK)):
            await self._send(publish, chunk)

    async def _pace(self, check_ins: Iterator[CheckIn], per_second: float) -> None:
        """By count and not by time, so that nights pass quickly; but never ahead of the clock."""
        while chunk := list(islice(check_ins, min(ceil(per_second * _TICK_S), _CHUNK))):
            await asyncio.sleep(chunk[-1].time - time.time())
            await asyncio.gather(self._send(self._publisher.check_ins, chunk), asyncio.sleep(len(chunk) / per_second))

    async def _send[T](self, publish: Callable[[list[T]], Awaitable[None]], chunk: list[T]) -> None:
        self._sent += len(chunk)
        while self._sent - await asyncio.to_thread(self._taken_in) > MAX_UNREAD:  # noqa: ASYNC110
            await asyncio.sleep(0.05)
        await publish(chunk)

    def _taken_in(self) -> int:
        return sum(Progress.load(self._store).offsets.values())
