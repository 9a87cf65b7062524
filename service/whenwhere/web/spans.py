"""Where the input topics end, for the lag."""

import asyncio
import time
from math import inf

from aiokafka import TopicPartition

from whenwhere.errors import UserError
from whenwhere.runtime.client.status import Span, input_spans
from whenwhere.runtime.streaming.connection import open_admin
from whenwhere.settings import ServerSettings

_FRESH_S = 0.9
_TIMEOUT_S = 3


class Spans:
    """However many are watching, Kafka is asked about once a second, and never while nobody is."""

    def __init__(self, settings: ServerSettings) -> None:
        self.latest: dict[TopicPartition, Span] = {}
        self._settings = settings
        self._asking = asyncio.Lock()
        self._asked_at = -inf

    async def refresh(self) -> None:
        async with self._asking:
            if time.monotonic() - self._asked_at < _FRESH_S:
                return
            try:
                async with asyncio.timeout(_TIMEOUT_S), open_admin(self._settings) as admin:
                    self.latest = await input_spans(self._settings, admin)
            except (UserError, TimeoutError):
                self.latest = {}
            self._asked_at = time.monotonic()
