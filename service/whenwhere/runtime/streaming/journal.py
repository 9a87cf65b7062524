"""The intake's own topic: the record of what it did, in order. All that follows can be done again from it.

An entry goes here before anywhere else, so an intake whose Redis has gone back in time catches up from here. An entry
counts only if it lies at the offset that it names, which fences a second writer.
"""

import asyncio
from collections.abc import AsyncIterator

import msgspec
from aiokafka import TopicPartition

from whenwhere.common.table import Writes
from whenwhere.runtime.storage.store import Fenced
from whenwhere.runtime.streaming.connection import new_consumer
from whenwhere.runtime.streaming.inputs import check_offsets
from whenwhere.runtime.streaming.pieces import unpacked
from whenwhere.runtime.streaming.sender import Message, Sender
from whenwhere.settings import ServerSettings

_TIMEOUT_S = 15


class Entry(msgspec.Struct, array_like=True):
    batch: int
    """The number of the latest batch, which this entry may have made."""
    epoch: int
    """The latest that has its weights."""
    counts: dict[str, int]
    writes: Writes
    messages: list[Message]


class _Frame(msgspec.Struct, array_like=True):
    offset: int
    is_first: bool
    is_last: bool
    data: bytes


async def append(sender: Sender, topic: str, offset: int, chunks: list[bytes]) -> int:
    """Write a packed entry where the journal is thought to end. Returns its new end."""
    frames = [_Frame(offset + index, not index, index == len(chunks) - 1, chunk) for index, chunk in enumerate(chunks)]
    [last] = await sender.send((topic, 0, None, msgspec.msgpack.encode(frame)) for frame in frames)
    if last != frames[-1].offset:
        raise Fenced
    return last + 1


async def entries_from(settings: ServerSettings, topic: str, offset: int) -> AsyncIterator[tuple[Entry | None, int]]:
    """Each with the offset after it, and last of all None with the journal's end."""
    tp, chunks = TopicPartition(topic, 0), list[bytes]()
    [end] = (await check_offsets(settings, topic, {0: offset})).values()
    if offset < end:
        async with new_consumer(settings, auto_offset_reset="none", fetch_max_wait_ms=50) as consumer:
            consumer.assign([tp])
            consumer.seek(tp, offset)
            while offset < end:
                record = await asyncio.wait_for(consumer.getone(), _TIMEOUT_S)
                frame, offset = msgspec.msgpack.decode(record.value, type=_Frame), record.offset + 1
                follows = frame.offset == record.offset and (frame.is_first or chunks)
                chunks = [*([] if frame.is_first else chunks), frame.data] if follows else []
                if chunks and frame.is_last:
                    yield msgspec.msgpack.decode(unpacked(chunks), type=Entry), offset
    yield None, end
