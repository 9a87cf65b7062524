"""Serves the endpoints."""

import asyncio
from concurrent.futures import Executor
from functools import partial

import msgspec
from aiohttp import web

from whenwhere.web.access import Access
from whenwhere.web.atlas import ATLAS
from whenwhere.web.endpoints import ENDPOINTS, Endpoint, Sources
from whenwhere.web.openapi import description


def api_routes(sources: Sources, access: Access, threads: Executor) -> list[web.RouteDef]:
    async def answer(endpoint: type[Endpoint], request: web.Request) -> web.Response:
        access.check(request)
        question = endpoint.model_validate(dict(request.query))
        await question.prepare(sources)
        body = await asyncio.wrap_future(threads.submit(lambda: msgspec.json.encode(question.answer(sources))))
        return web.Response(body=body, content_type=endpoint.media_type())

    async def describe(_: web.Request) -> web.Response:
        return web.json_response(await asyncio.wrap_future(threads.submit(description)))

    routes = [web.get(endpoint.path, partial(answer, endpoint)) for endpoint in (*ENDPOINTS, *ATLAS)]
    return [*routes, web.get("/api/openapi.json", describe)]
