"""The service with default settings, on topics of its own."""

import asyncio
import io
import json
import sys
from collections.abc import Iterable
from concurrent.futures import wait
from contextlib import redirect_stdout
from pathlib import Path

from benchmarks.loads import chunks
from benchmarks.meter import Meter
from tests.support.servers import Kafka, Redis
from tests.support.service import COMMAND, Service
from whenwhere.messages.batches import SHARDS
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.runtime.client.publisher import Publisher, open_publisher
from whenwhere.runtime.storage.keys import DETECT, INTAKE, PREDICT
from whenwhere.runtime.storage.people import STALE_TABLE
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import PublisherSettings, WorkerSettings

METERED = [sys.executable, "-P", str(Path(__file__).with_name("metered_worker.py"))]
_CHUNK = 20_000


class Deployment(Service):
    name = "whenwhere"

    def __init__(self, kafka: Kafka, redis: Redis, folder: Path) -> None:
        # The tests choose some waits of their own.
        defaults = WorkerSettings().model_dump(include={"session_timeout_s", "settle_s"})
        super().__init__(kafka.address, redis.url, folder, **defaults)
        self.servers = redis.process, kafka.process
        # Emptying Redis of a million people outlasts the client's default timeout.
        self.redis = redis.client(socket_timeout=None, protocol=2)

    def __exit__(self, *details: object) -> None:
        # The workers' logs would land among the tables.
        with redirect_stdout(io.StringIO()):
            super().__exit__(*details)
        if topics := [topic for topic in self.admin.list_topics().topics if topic.startswith(self.topic_prefix)]:
            wait(self.admin.delete_topics(topics).values())

    def publish_friendships(self, friendships: Iterable[Friendship]) -> int:
        return asyncio.run(self._publish(Publisher.friendships, friendships))

    def publish_check_ins(self, check_ins: Iterable[CheckIn], **settings: int) -> int:
        return asyncio.run(self._publish(Publisher.check_ins, check_ins, **settings))

    def start(self, workers: int = 1, command: list[str] = COMMAND) -> Meter:
        started = [self.start_worker(command) for _ in range(workers)]
        return Meter([(worker.process, worker.log) for worker in started], *self.servers)

    def stop(self) -> None:
        for worker in self.workers:
            worker.stop()

    def stages_s(self) -> dict[str, float]:
        """CPU time by stage of the last worker, which was `METERED` and has stopped."""
        return json.loads(self.workers[-1].log.read_text().rpartition("CPU by stage:")[2].splitlines()[0])

    def empty_redis(self) -> int:
        """Returns the bytes freed, which leaves out what Redis needs for itself."""

        def used() -> int:
            memory = self.redis.info("memory")
            return memory["used_memory"] - memory["mem_aof_buffer"] - memory["mem_clients_normal"]

        before = used()
        self.redis.flushall()
        return before - used()

    def count(self, name: str) -> int:
        return self.store.counts([INTAKE] if name in ("check_ins", "friendships") else [DETECT, PREDICT])[name]

    def has_finished(self, name: str, count: int) -> bool:
        """Whether a count has reached that many, and all that it caused is stored and delivered."""
        return self.count(name) >= count and self.is_drained()

    def is_refreshed(self) -> bool:
        return not (self.redis.exists(*(self.store.keys.table(STALE_TABLE, shard) for shard in range(SHARDS))))

    def delivered(self, topic: str) -> int:
        return sum(self._consumer.get_watermark_offsets(tp, timeout=30)[1] for tp in self.partitions(topic))

    async def _publish(self, send, messages: Iterable, **settings: int) -> int:
        own = {name: self.settings[name] for name in ("kafka", "topic_prefix")}
        servers, sent = PublisherSettings(**own, **settings), 0
        async with open_publisher(servers, *Topics(servers).all) as publisher:
            for chunk in chunks(messages, _CHUNK):
                await send(publisher, chunk)
                sent += len(chunk)
        return sent
