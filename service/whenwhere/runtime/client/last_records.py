"""The last record for each key of `predictions`, which is what a consumer holds."""

from collections.abc import Callable
from contextlib import aclosing

from whenwhere.runtime.streaming.connection import new_consumer, open_admin
from whenwhere.runtime.streaming.sender import Sender
from whenwhere.runtime.streaming.topics import Topics, partition_counts, partitions_of
from whenwhere.settings import ServerSettings


async def last_records[T](settings: ServerSettings, essence: Callable[[bytes], T]) -> dict[tuple[int, bytes], T]:
    """The `essence` of each that is no tombstone, by partition and key."""
    topic, found = Topics(settings).predictions, dict[tuple[int, bytes], T]()
    async with open_admin(settings) as admin, new_consumer(settings, auto_offset_reset="earliest") as consumer:
        partitions = partitions_of(await partition_counts(admin, (topic,)), topic)
        consumer.assign(partitions)
        for tp, end in (await consumer.end_offsets(partitions)).items():
            while await consumer.position(tp) < end:
                for record in (await consumer.getmany(tp, timeout_ms=1000)).get(tp, ()):
                    if record.value is None:
                        found.pop((tp.partition, record.key), None)
                    elif record.key:
                        found[tp.partition, record.key] = essence(record.value)
    return found


async def withdraw_predictions(settings: ServerSettings) -> int:
    """Send a tombstone after each. Returns how many there were."""
    topic, held = Topics(settings).predictions, await last_records(settings, bool)
    async with open_admin(settings), aclosing(Sender(settings)) as sender:
        await sender.send((topic, partition, key, None) for partition, key in held)
    return len(held)
