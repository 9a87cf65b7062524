"""Lets through the input records that are valid and that no erasure covers, and rejects the invalid."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import msgspec
from aiokafka import ConsumerRecord

from whenwhere.errors import InvalidMessage
from whenwhere.intake.erasures import Erasures
from whenwhere.messages.outputs import Source, rejection
from whenwhere.runtime.streaming.sender import Message


class Screen:
    """For one batch. Records before the `validated` offsets were rejected when they were first read."""

    def __init__(self, topic: str, erasures: Erasures, validated: Mapping[tuple[str, int], int]) -> None:
        self.rejections: list[Message] = []
        self.counts: Counter[str] = Counter()
        self._topic = topic
        self._erasures = erasures
        self._validated = validated

    def passed[T](
        self,
        records: list[ConsumerRecord],
        parse: Callable[[Any], T],
        people_and_time: Callable[[T], tuple[tuple[str, ...], float | None]] | None = None,
    ) -> tuple[list[ConsumerRecord], list[T]]:
        """The records, and what they say."""
        kept, rows, erasures = [], [], self._erasures
        about = people_and_time if erasures else None
        for record in records:
            try:
                row = parse(record.value)
            except InvalidMessage as error:
                self.reject(record, error)
                continue
            if not (about and erasures.covers(*about(row), record.timestamp / 1000)):
                kept.append(record)
                rows.append(row)
        return kept, rows

    def reject(self, record: ConsumerRecord, error: InvalidMessage) -> None:
        if record.offset >= self._validated.get((record.topic, record.partition), 0):
            source: Source = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
            quoted = None if self._erasures.named_in(record.value or b"") else record.value
            message = msgspec.json.encode(rejection(error.cause, str(error), source, quoted))
            self.rejections.append((self._topic, 0, None, message))
            self.counts[f"rejected_{error.cause}"] += 1
