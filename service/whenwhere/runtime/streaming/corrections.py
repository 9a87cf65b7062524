"""Puts right the predictions that a worker may have sent after losing its partitions.

Redis can fence a worker but Kafka cannot, so one that is frozen or cut off in the middle of a send may land an old
prediction after a newer one, or after a tombstone. It then fails to delete its outbox, and so knows to come here.
"""

from collections.abc import Iterable
from math import inf

from whenwhere.intake.erasures import ERASURES_TABLE, Erasures
from whenwhere.runtime.storage.store import Store
from whenwhere.runtime.streaming.sender import Message


def as_stored(store: Store, erasure_key: bytes, predictions: Iterable[Message]) -> set[Message]:
    """For each of these people, the prediction that is stored now, or a tombstone if they were erased."""
    targets = list({(topic, partition, key) for topic, partition, key, _ in predictions if key})
    with store.redis.pipeline(transaction=False) as pipeline:
        for *_, key in targets:
            pipeline.hget(store.keys.user(key.decode()), "prediction")
        values = pipeline.execute()
    erasures = Erasures(erasure_key, None if all(values) else store.read_all(ERASURES_TABLE))
    return {
        (topic, partition, key, value)
        for (topic, partition, key), value in zip(targets, values, strict=True)
        if value or erasures.covers((key.decode(),), None, -inf)
    }
