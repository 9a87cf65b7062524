"""How much history the input topics still hold."""

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient

from whenwhere.errors import UserError
from whenwhere.messages.outputs import iso
from whenwhere.runtime.client.status import input_spans
from whenwhere.runtime.streaming.connection import new_consumer
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import ServerSettings


async def describe_history(settings: ServerSettings, admin: AIOKafkaAdminClient) -> list[str]:
    """A line for each input topic."""
    spans, lines, topics = await input_spans(settings, admin), [], Topics(settings)
    if not any(tp.topic == topics.check_ins for tp in spans):
        raise UserError(
            f"There is no topic {topics.check_ins} to rebuild from. Correct --kafka or --topic-prefix, or create it."
        )
    for topic in reversed(topics.inputs):
        own = {tp: span for tp, span in spans.items() if tp.topic == topic}
        line = f"{topic} holds {sum(span.end - span.start for span in own.values()):,} messages"
        if oldest_ms := await _oldest_ms(settings, [tp for tp, span in own.items() if span.end > span.start]):
            line += f", the oldest written at {iso(oldest_ms // 1000)}"
        gone = sum(span.start for span in own.values())
        lines.append(line + (f"; {gone:,} earlier ones are gone and will not count" if gone else "; none is gone"))
    return lines


async def _oldest_ms(settings: ServerSettings, partitions: list[TopicPartition]) -> int | None:
    if not partitions:
        return None
    async with new_consumer(settings) as consumer:
        firsts = await consumer.offsets_for_times(dict.fromkeys(partitions, 0))
    return min((first.timestamp for first in firsts.values() if first), default=None)
