"""Starts the demo's parts, runs them until told to stop, and takes them down."""

import asyncio
import signal
import time
from collections import Counter
from collections.abc import Coroutine
from contextlib import AsyncExitStack, aclosing
from typing import Any

import click
from pydantic import SecretStr

from whenwhere.demo import console
from whenwhere.demo.feed import Feed
from whenwhere.demo.kafka import embedded_kafka
from whenwhere.demo.loopback import HOST, free_port
from whenwhere.demo.redis import throwaway_redis
from whenwhere.demo.settings import DemoSettings
from whenwhere.demo.sources import Script
from whenwhere.demo.worker import child_worker
from whenwhere.runtime.client.following import follow
from whenwhere.runtime.client.publisher import open_publisher
from whenwhere.runtime.storage.store import Store
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import PublisherSettings

_TOTALS_EVERY_S = 15
_LATE = "Some check-ins came too late to meet. Any of yours that are dated now make the rest of the feed late."


class Session:
    def __init__(self, source: Script, settings: DemoSettings) -> None:
        self._source = source
        self._settings = settings
        self._web_port = settings.web_port or free_port()
        self._page = f"http://{HOST}:{self._web_port}/"
        self._counts: Counter[str] = Counter()
        self._tasks: list[asyncio.Task[None]] = []
        self._stop = asyncio.Event()
        self._errors: list[BaseException] = []
        self._interrupted = False

    async def run(self) -> None:
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            asyncio.get_running_loop().add_signal_handler(number, self._interrupt)
        async with AsyncExitStack() as stack:
            self._spawn(self._start(stack))
            await self._stop.wait()
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks)
        # Ctrl-C reaches the child processes too, and what then fails is no news.
        if self._errors and not self._interrupted:
            raise self._errors[0]
        click.echo(f"\nStopped after {console.totals(self._counts)}.")

    async def _start(self, stack: AsyncExitStack) -> None:
        # Not from the environment, which may name real servers.
        servers = PublisherSettings.model_construct()
        kafka = stack.enter_context(embedded_kafka(Topics(servers).all))
        redis = stack.enter_context(throwaway_redis())
        url = f"redis://{HOST}:{redis.port}/0"
        servers = servers.model_copy(update={"kafka": kafka, "redis": SecretStr(url)})
        click.echo(f"Playing {self._source.description} to a worker, on an embedded Kafka broker and {redis.name}.")
        click.echo("The worker is starting.")
        own = {"kafka": kafka, "redis": url, "web_port": self._web_port, "settle_s": 0.3, "redis_never_evicts": True}
        worker = await stack.enter_async_context(
            child_worker(self._settings.for_worker() | own, self._settings.secrets_for_worker())
        )
        self._spawn(worker.watch())
        store = Store(servers)
        stack.enter_context(store.redis)
        self._spawn(self._play(servers, store))
        await worker.ready.wait()
        console.show_addresses(self._page, kafka, redis, store.keys.user(self._source.someone))
        if not self._settings.no_browser:
            console.open_page(self._page)
        if self._settings.seconds is not None:
            asyncio.get_running_loop().call_later(self._settings.seconds, self._stop.set)
        self._spawn(self._count(store))
        async with aclosing(follow(servers, Topics(servers).predictions, from_start=True)) as predictions:
            await console.show_predictions(predictions)

    async def _play(self, servers: PublisherSettings, store: Store) -> None:
        async with open_publisher(servers, *Topics(servers).inputs) as publisher:
            await Feed(publisher, store).play(self._source, self._settings.rate)
        click.secho("Every check-in has been sent. The service stays up for queries.", dim=True)

    async def _count(self, store: Store) -> None:
        """Read all along, as Redis may be gone by the time the last totals are shown."""
        shown, shown_at = self._counts, time.monotonic()
        while True:
            self._counts = await asyncio.to_thread(store.counts)
            if self._counts != shown and time.monotonic() - shown_at >= _TOTALS_EVERY_S:
                shown, shown_at = self._counts, time.monotonic()
                click.secho(f"So far {console.totals(shown)}. {self._page}", bold=True)
                if shown["late_check_ins"]:
                    click.echo(_LATE)
            await asyncio.sleep(0.25)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        def ended(task: asyncio.Task[None]) -> None:
            if not task.cancelled() and (error := task.exception()) and not self._stop.is_set():
                self._errors.append(error)
                self._stop.set()

        self._tasks.append(asyncio.create_task(work))
        self._tasks[-1].add_done_callback(ended)

    def _interrupt(self) -> None:
        self._interrupted = True
        self._stop.set()
