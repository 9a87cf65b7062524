"""An outside client that publishes check-ins dated now, and notes when messages come back."""

import json
import time
from collections.abc import Iterable
from datetime import datetime
from threading import Event, Thread

from confluent_kafka import Consumer, Producer, TopicPartition
from msgspec.structs import replace

from benchmarks.deployment import Deployment
from whenwhere.messages.inputs import CheckIn, Friendship


class Listener(Thread):
    """Follows a topic from its present end."""

    def __init__(self, deployment: Deployment, topic: str) -> None:
        super().__init__()
        self.received: list[tuple[float, bytes]] = []
        self._stopped = Event()
        self._consumer = consumer = Consumer(deployment.kafka_config | {"group.id": "listener"})
        consumer.assign(
            [
                TopicPartition(tp.topic, tp.partition, consumer.get_watermark_offsets(tp, timeout=30)[1])
                for tp in deployment.partitions(topic)
            ]
        )

    def __enter__(self) -> Listener:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopped.set()
        self.join()
        self._consumer.close()

    def run(self) -> None:
        while not self._stopped.is_set():
            if (record := self._consumer.poll(0.1)) is not None and not record.error():
                self.received.append((time.time(), record.value()))

    def delays_ms(self, field: str, since: float) -> list[float]:
        """From the time in each message's `field` to its arrival."""
        pairs = ((datetime.fromisoformat(json.loads(value)[field]).timestamp(), at) for at, value in self.received)
        return [(at - sent) * 1000 for sent, at in pairs if sent >= since]


def send_paced(deployment: Deployment, topic: str, bursts: Iterable[list[CheckIn]], every_s: float) -> None:
    """Each check-in is dated as it is handed to the producer."""
    producer, began = Producer(deployment.kafka_config | {"linger.ms": 1}), time.monotonic()
    for number, burst in enumerate(bursts):
        time.sleep(max(began + number * every_s - time.monotonic(), 0))
        for check_in in burst:
            producer.produce(deployment.topic_prefix + topic, json.dumps(replace(check_in, time=time.time()).message()))
        producer.poll(0)
    if producer.flush(60):
        raise RuntimeError("Kafka did not take every check-in")


def couples(count: int) -> tuple[list[Friendship], list[list[CheckIn]]]:
    """Pairs of friends, and for each the two check-ins that make them meet."""
    pairs = [(f"couple-{number}-a", f"couple-{number}-b") for number in range(count)]
    meetings = [
        [CheckIn(0.0, user, 48.0 + i / 100, 11.0, kind="check_in") for user in pair] for i, pair in enumerate(pairs)
    ]
    return [Friendship(*pair) for pair in pairs], meetings
