"""Writes input messages to the topics, as any other client could."""

from collections.abc import AsyncIterator, Iterable
from contextlib import aclosing, asynccontextmanager
from zlib import crc32

import msgspec

from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.runtime.streaming.connection import open_admin
from whenwhere.runtime.streaming.sender import Sender
from whenwhere.runtime.streaming.topics import Topics, ensure_topics
from whenwhere.settings import PublisherSettings

_json = msgspec.json.encode


class Publisher:
    """Each call returns once Kafka has its messages, which are stamped with the present."""

    def __init__(self, sender: Sender, topics: Topics, partitions: dict[str, int]) -> None:
        self._sender = sender
        self._topics = topics
        self._partitions = partitions
        self._sent = 0

    async def friendships(self, friendships: Iterable[Friendship]) -> None:
        """A pair's messages share a partition, so they keep their order."""
        topic = self._topics.friendships
        await self._sender.send(
            (
                topic,
                crc32(min(one.user_id, one.friend_id).encode()) % self._partitions[topic],
                None,
                _json(one.message()),
            )
            for one in friendships
        )

    async def check_ins(self, check_ins: list[CheckIn]) -> None:
        """Spread over all partitions, each of which keeps the order given."""
        topic, partitions = self._topics.check_ins, self._partitions[self._topics.check_ins]
        numbered = enumerate(check_ins, self._sent)
        self._sent += len(check_ins)
        await self._sender.send((topic, i % partitions, None, _json(check_in.message())) for i, check_in in numbered)

    async def erasure(self, user: str) -> int:
        """Returns its offset in the first partition."""
        [offset] = await self._sender.send([(self._topics.erasures, 0, None, _json({"user_id": user}))])
        return offset


@asynccontextmanager
async def open_publisher(settings: PublisherSettings, *topics: str) -> AsyncIterator[Publisher]:
    """Creates those of the topics that are missing: left to the broker, they would get its default retention."""
    async with open_admin(settings) as admin, aclosing(Sender(settings)) as sender:
        yield Publisher(sender, Topics(settings), await ensure_topics(admin, settings, *topics))
