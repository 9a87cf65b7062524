"""A stand-in for Kafka: the broker that librdkafka carries for its own tests.

It speaks the real protocol, gives every topic four partitions, and keeps only the last 5 MB of each.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from confluent_kafka import Producer


@contextmanager
def embedded_kafka(topics: Iterable[str]) -> Iterator[str]:
    """Yields its host:port. It runs in threads of this process, for as long as its owner exists."""
    owner = Producer({"test.mock.num.brokers": 1, "log_level": 3})
    for topic in topics:
        # It has no request for creating a topic, but makes any that it is asked about.
        owner.list_topics(topic)
    [broker] = owner.list_topics().brokers.values()
    yield f"{broker.host}:{broker.port}"
