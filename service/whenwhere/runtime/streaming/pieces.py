"""Batches as they lie in the agents' topics: compressed, in pieces that fit a record, and put together again."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import msgspec
from cramjam import lz4

from whenwhere.messages.batches import Moment
from whenwhere.runtime.streaming.sender import MAX_BATCH_BYTES, Message

MAX_WAITING_BYTES = 16 << 20
_PIECE_BYTES = MAX_BATCH_BYTES - 20_000


class Label(msgspec.Struct, array_like=True, frozen=True):
    """What the intake says of a batch, which the detectors pass on."""

    batch: int
    began_ms: int
    """When the intake read it, by the wall clock."""
    shards: int
    """Detector shards that have a part of it."""
    partitions: dict[str, int]
    """Of each stage. A shard's part goes to the remainder of its number."""
    then: dict[str, list[int]] | None = None
    """If partitions have been added, the offsets at which the next batch starts in all of them."""
    moment: Moment = Moment()


class Piece(msgspec.Struct, array_like=True):
    label: Label
    source: int
    """The detector shard whose part it is."""
    sources: int
    """How many parts of the batch this partition gets."""
    index: int
    count: int
    data: bytes


_encode = msgspec.msgpack.encode
_decode_record = msgspec.msgpack.Decoder(list[Piece]).decode


def packed(content: object) -> list[bytes]:
    data = bytes(lz4.compress_block(_encode(content))) if content else b""
    return [data[start : start + _PIECE_BYTES] for start in range(0, len(data) or 1, _PIECE_BYTES)]


def unpacked(chunks: Iterable[bytes]) -> bytes:
    return bytes(lz4.decompress_block(data)) if (data := b"".join(chunks)) else b""


def pieces_of(content: object, label: Label, source: int, sources: int) -> list[Piece]:
    chunks = packed(content)
    return [Piece(label, source, sources, index, len(chunks), chunk) for index, chunk in enumerate(chunks)]


def records_of(topic: str, pieces: dict[int, list[Piece]]) -> Iterator[Message]:
    """As few as will hold each partition's pieces, since Faust spends over 100 µs on a record."""
    for partition, own in pieces.items():
        start, size = 0, 0
        for index, piece in enumerate(own):
            if size + len(piece.data) > _PIECE_BYTES and index > start:
                yield topic, partition, None, _encode(own[start:index])
                start, size = index, 0
            size += len(piece.data) + 100
        yield topic, partition, None, _encode(own[start:])


class Arriving:
    """One batch in one partition. A stage that goes back in time sends the same pieces again."""

    def __init__(self, first: Piece, offset: int) -> None:
        self.label, self.offset, self.size = first.label, offset, 0
        self._missing, self._chunks = first.sources, defaultdict[int, dict[int, bytes]](dict)

    @property
    def is_whole(self) -> bool:
        return not self._missing

    def add(self, piece: Piece) -> None:
        if piece.index not in (chunks := self._chunks[piece.source]):
            chunks[piece.index], self.size = piece.data, self.size + len(piece.data)
            self._missing -= len(chunks) == piece.count

    def parts(self) -> dict[int, bytes]:
        return {source: unpacked(own[index] for index in sorted(own)) for source, own in sorted(self._chunks.items())}


class Inbox:
    """The batches of one partition that are yet to be applied."""

    def __init__(self, offset: int, applied: int) -> None:
        self.next_offset, self.applied = offset, applied
        self.batches: dict[int, Arriving] = {}
        self.has_gap = False

    @property
    def is_full(self) -> bool:
        waiting = self.batches.values()
        return sum(one.size for one in waiting) > MAX_WAITING_BYTES and self.batches[min(self.batches)].is_whole

    def put(self, offset: int, record: bytes) -> None:
        """Records that were fetched before a seek still come after it."""
        self.has_gap = offset > self.next_offset
        if offset == self.next_offset:
            self.next_offset += 1
            for piece in _decode_record(record):
                if (number := piece.label.batch) > self.applied:
                    (self.batches.get(number) or self.batches.setdefault(number, Arriving(piece, offset))).add(piece)

    def take_until(self, number: int) -> int:
        """Forget the batches up to that one. Returns where to resume after them."""
        self.applied = max(self.applied, number)
        self.batches = {other: batch for other, batch in self.batches.items() if other > number}
        return min((batch.offset for batch in self.batches.values()), default=self.next_offset)
