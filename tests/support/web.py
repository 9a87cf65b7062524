"""The worker's HTTP server in a thread of the test, and a plain client for it."""

import asyncio
import http.client
import json
import threading
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any, NamedTuple
from urllib.parse import urlencode, urlsplit

from whenwhere.offline.places import places_of
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import WorkerSettings
from whenwhere.web.server import serving

HEALTHY = SimpleNamespace(liveness_problems=list, readiness_problems=list)


class Answer(NamedTuple):
    status: int
    headers: Any
    text: str

    @property
    def json(self):
        return json.loads(self.text)


class Client:
    """Connects through 127.0.0.1, whatever address the server is bound to."""

    def __init__(self, url):
        self.port = urlsplit(url).port
        self.url = f"http://127.0.0.1:{self.port}/"

    def ask(self, path, headers=None, method="GET", **query):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        try:
            connection.request(method, f"{path}?{urlencode(query)}", headers=headers or {})
            response = connection.getresponse()
            return Answer(response.status, response.headers, response.read().decode())
        finally:
            connection.close()

    def get(self, path, **query):
        answer = self.ask(path, **query)
        assert answer.status == 200, answer.text
        return answer.json


@contextmanager
def web_server(settings, health=HEALTHY):
    """With no stages beside it, so every answer comes from Redis."""
    settings = WorkerSettings(**settings)
    store, loop = Store(settings), asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    server = serving(settings, store, places_of(settings), health)
    try:
        url = asyncio.run_coroutine_threadsafe(server.__aenter__(), loop).result()
        try:
            yield Client(url)
        finally:
            asyncio.run_coroutine_threadsafe(server.__aexit__(None, None, None), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
        store.redis.close()
