"""Following an output topic."""

import json
from collections.abc import AsyncGenerator

from whenwhere.errors import UserError
from whenwhere.messages.outputs import Prediction
from whenwhere.runtime.streaming.connection import new_consumer, open_admin
from whenwhere.runtime.streaming.topics import partition_counts, partitions_of
from whenwhere.settings import ServerSettings


async def follow(
    settings: ServerSettings, topic: str, from_start: bool
) -> AsyncGenerator[tuple[bytes | None, bytes | None]]:
    """The key and value of each message, without joining any consumer group."""
    async with open_admin(settings) as admin:
        if not (partitions := partitions_of(await partition_counts(admin, (topic,)), topic)):
            raise UserError(f"There is no topic {topic}. Start a worker, or correct --topic-prefix.")
        reset = "earliest" if from_start else "latest"
        async with new_consumer(settings, auto_offset_reset=reset, fetch_max_wait_ms=100) as consumer:
            consumer.assign(partitions)
            async for record in consumer:
                yield record.key, record.value


def printable(text: str) -> str:
    """Users' text with anything that a terminal would act on escaped."""
    return text if text.isprintable() else json.dumps(text)


def summary(prediction: Prediction) -> str:
    """A prediction on one line."""
    made, expected = prediction["as_of"][:16], prediction["when"]["time"][:16]
    line = f"{made}  {printable(prediction['user_id']):>8}  next meets {expected}"
    for place in prediction["where"][:1]:
        line += f" at {printable(place['name'] or place['place_id'])} ({place['probability']:.0%}, {place['reason']})"
    for friend in prediction["with"][:1]:
        line += f" with {printable(friend['user_id'])} ({friend['probability']:.0%})"
    return line
