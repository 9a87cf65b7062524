"""The worker's HTTP server."""

import logging
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Protocol

import structlog
from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from whenwhere.places.scheme import Places
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import WorkerSettings
from whenwhere.web.access import Access
from whenwhere.web.api import api_routes
from whenwhere.web.endpoints import Sources
from whenwhere.web.errors import explain_errors
from whenwhere.web.listening import listen
from whenwhere.web.page import browser_rules, page_routes

_READ_THREADS = 2
"""Apart from the stages' threads, so that no number of readers can take those."""

_log = structlog.get_logger()


class Probes(Protocol):
    def liveness_problems(self) -> list[str]: ...

    def readiness_problems(self) -> list[str]: ...


@asynccontextmanager
async def serving(settings: WorkerSettings, store: Store, places: Places, health: Probes) -> AsyncIterator[str]:
    """Yields the server's URL."""
    rules = browser_rules(settings.tile_url)

    async def add_rules(_: web.Request, response: web.StreamResponse) -> None:
        response.headers.update(rules)

    async with AsyncExitStack() as stack:
        listener = stack.enter_context(listen(settings.web_host, settings.web_port))
        access = Access(settings, listener.getsockname()[0])
        threads = ThreadPoolExecutor(_READ_THREADS, "web")
        stack.callback(threads.shutdown, wait=False, cancel_futures=True)

        app = web.Application(middlewares=[explain_errors])
        app.on_response_prepare.append(add_rules)
        app.add_routes(_probe_routes(health))
        app.add_routes(api_routes(Sources.of(settings, store, places), access, threads))
        app.add_routes(page_routes())
        # aiohttp's own log quotes malformed requests, and so people's ids.
        silent = logging.Logger("silent", logging.CRITICAL)
        runner = web.AppRunner(app, access_log=None, logger=silent, shutdown_timeout=1)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        site = web.SockSite(runner, listener)
        await site.start()

        _log.info("serving", url=site.name)
        if access.closed:
            _log.warning("the live page and read API are off: beyond loopback they need WHENWHERE_WEB_TOKEN")
        yield site.name


def _probe_routes(health: Probes) -> list[web.RouteDef]:
    async def probe(request: web.Request) -> web.Response:
        problems = health.liveness_problems() if request.path == "/healthz" else health.readiness_problems()
        return web.json_response({"problems": problems}, status=503 if problems else 200)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    return [web.get("/healthz", probe), web.get("/readyz", probe), web.get("/metrics", metrics)]
