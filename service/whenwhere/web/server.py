"""The worker's HTTP server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Protocol

from aiohttp import web
from prometheus_client import generate_latest

from whenwhere.settings import WorkerSettings
from whenwhere.storage.store import Store


class Health(Protocol):
    def liveness_problems(self) -> list[str]: ...

    def readiness_problems(self) -> list[str]: ...


@asynccontextmanager
async def serving(settings: WorkerSettings, store: Store, health: Health) -> AsyncIterator[None]:
    async def probe(request: web.Request) -> web.Response:
        problems = health.liveness_problems() if request.path == "/healthz" else health.readiness_problems()
        return web.json_response({"problems": problems}, status=503 if problems else 200)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), content_type="text/plain")

    app = web.Application()
    app.add_routes([web.get("/healthz", probe), web.get("/readyz", probe), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, settings.web_host, settings.web_port or 0).start()
        yield
    finally:
        await runner.cleanup()
