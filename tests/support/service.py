"""A deployment under its own prefixes, driven from outside as its users would drive it."""

import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import ExitStack

from confluent_kafka import Consumer, Producer, TopicPartition
from confluent_kafka.admin import AdminClient, NewTopic

from whenwhere.messages.inputs import CheckIn
from whenwhere.messages.outputs import iso
from whenwhere.runtime.storage.connection import connect, whole_cluster
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import ServerSettings

COMMAND = [sys.executable, "-m", "whenwhere"]


def wait_until(condition, what, timeout_s=120):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, f"timed out waiting for {what}"
        time.sleep(0.05)
    return result


def check_in_message(time_s, user, lat, lon, venue="", area=""):
    return CheckIn(time_s, user, lat, lon, venue, area, "check_in").message()


def friendship_message(user, friend, active=True, time_s=None):
    return {"user_id": user, "friend_id": friend, "active": active} | ({"time": iso(time_s)} if time_s else {})


class Worker:
    def __init__(self, command, env, log):
        self.log = log
        with log.open("w") as output:
            self.process = subprocess.Popen(command, env=env, stdout=output, stderr=output)

    def wait_ready(self):
        wait_until(lambda: "worker ready" in self.log.read_text() or self.process.poll() is not None, "a worker")
        assert self.process.poll() is None, self.log.read_text()
        return self

    def stop(self):
        self.process.terminate()
        return self.process.wait(60)


class Service:
    """`settings` become WHENWHERE_* variables of every command."""

    def __init__(self, kafka_address, redis_url, folder, **settings):
        name = f"t{uuid.uuid4().hex[:8]}"
        self.topic_prefix, self.key_prefix = f"{name}-", name
        servers = {"kafka": kafka_address, "redis": redis_url, "topic_prefix": f"{name}-", "key_prefix": name}
        self.settings = servers | {"web_port": 0, "session_timeout_s": 6, "settle_s": 1} | settings
        addresses = ServerSettings(**servers)
        self.store, self.redis, self._exits = Store(addresses), connect(addresses), ExitStack()
        self.kafka_config = {"bootstrap.servers": kafka_address, "log_level": 0}
        self.admin = AdminClient(self.kafka_config)
        self.workers = []
        self._folder = folder
        self._consumer = Consumer(
            self.kafka_config
            | {"group.id": name, "enable.partition.eof": True, "fetch.wait.max.ms": 10, "auto.offset.reset": "earliest"}
        )

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in self.workers:
            worker.process.kill()
            worker.process.wait()
            print(worker.log.read_text()[-5000:])
        self._consumer.close()
        self._exits.close()

    def use_cluster(self):
        settings = ServerSettings(redis=self.settings["redis"])
        self.redis = self.store.redis = self._exits.enter_context(whole_cluster(self.store.redis, settings))

    def env(self, **settings):
        return os.environ | {
            f"WHENWHERE_{name.upper()}": str(value) for name, value in (self.settings | settings).items()
        }

    def command(self, *words, stdin="", **settings):
        words = [*COMMAND, *map(str, words)]
        return subprocess.run(words, env=self.env(**settings), input=stdin, capture_output=True, text=True, timeout=180)

    def start_worker(self, command=COMMAND, **settings):
        log = self._folder / f"{self.key_prefix}-worker{len(self.workers)}.log"
        self.workers.append(Worker([*command, "worker"], self.env(**settings), log))
        return self.workers[-1]

    def create_topics(self, **partitions):
        topics = [NewTopic(self.topic_prefix + name, count) for name, count in partitions.items()]
        for created in self.admin.create_topics(topics).values():
            created.result()

    def produce(self, topic, messages, config=None, **options):
        """Unkeyed JSON from an outside client. Bytes and None go as they are."""
        producer = Producer(
            self.kafka_config | {"enable.idempotence": True, "queue.buffering.max.messages": 0} | (config or {})
        )
        # Until it has asked for metadata, the client waits for its own timers, here and in `records`.
        producer.list_topics(timeout=30)
        for message in messages:
            value = message if message is None or isinstance(message, bytes) else json.dumps(message)
            producer.produce(self.topic_prefix + topic, value, **options)
        assert producer.flush(60) == 0

    def pour(self, check_ins, friendships=(), config=None):
        """Publish the engine's tuples."""
        self.produce("friendships", (friendship_message(*friendship) for friendship in friendships), config)
        self.produce("checkins", (check_in.message() for check_in in check_ins), config)

    def partitions(self, topic):
        found = self.admin.list_topics(timeout=30).topics.get(self.topic_prefix + topic)
        return [TopicPartition(found.topic, index, 0) for index in (found.partitions if found else ())]

    def records(self, topic):
        """Every (key, decoded value) on a topic so far, in order within each partition."""
        unread, records = self.partitions(topic), []
        self._consumer.assign(unread)
        self._consumer.list_topics(timeout=30)
        unread = {tp.partition for tp in unread}
        while unread:
            for record in self._consumer.consume(10_000, 0.05):
                if record.error():
                    unread.discard(record.partition())
                else:
                    records.append(
                        (record.key() and record.key().decode(), record.value() and json.loads(record.value()))
                    )
        self._consumer.unassign()
        return records

    def messages(self, topic):
        return [value for _, value in self.records(topic)]

    def wait_done(self):
        """Wait until all that was published has been processed, and every output delivered."""
        ends = {
            (tp.topic, tp.partition): self._consumer.get_watermark_offsets(tp, timeout=30)[1]
            for topic in ("checkins", "friendships", "erasures")
            for tp in self.partitions(topic)
        }

        def done():
            assert any(worker.process.poll() is None for worker in self.workers), "no worker is running"
            progress = Progress.load(self.store)
            taken_in = not progress.held and all(progress.offsets.get(tp, 0) >= end for tp, end in ends.items())
            return taken_in and self.is_drained()

        wait_until(done, "the workers to finish", 400)

    def end_offset(self, topic, partition):
        return self._consumer.get_watermark_offsets(TopicPartition(self.topic_prefix + topic, partition), timeout=30)[1]

    def is_drained(self):
        """Whether the other stages have done all that the intake has handed on."""
        return self.store.heads("intake")[0].batch <= self.store.batches_done()

    def keys(self, pattern):
        return list(self.redis.scan_iter(f"{self.key_prefix}:{pattern}", count=10_000))

    def holds(self, user):
        keys = self.store.keys
        return any(map(self.redis.exists, (keys.user(user), keys.log(user), keys.person(user))))

    def person(self, user):
        stored = self.redis.hgetall(f"{self.key_prefix}:user:{{{user}}}")
        return {field.decode(): json.loads(value) for field, value in stored.items()}
