"""How far the intake has got."""

from math import inf

import msgspec

from whenwhere.common.table import Writes
from whenwhere.intake.intake import IntakeState
from whenwhere.messages.inputs import CheckIn
from whenwhere.runtime.storage.store import Store

type Marks = dict[tuple[str, int], tuple[int, int]]
"""The offset and timestamp of the last record read from each input partition."""


class Stretch(msgspec.Struct, array_like=True):
    """Offsets of a partition, whose check-ins have been taken in up to a time."""

    start: int
    end: int
    taken_before: float = -inf


class EndedEpoch(msgspec.Struct, array_like=True):
    last_batch: int
    until: float


class Progress(msgspec.Struct):
    state: IntakeState = msgspec.field(default_factory=IntakeState)
    partitions: dict[str, int] = msgspec.field(default_factory=dict)
    """Of each later stage, as batches are now sent. Empty until they first differ from those of `first_offsets`."""
    offsets: dict[tuple[str, int], int] = msgspec.field(default_factory=dict)
    """Where to resume in each input partition."""
    validated: dict[tuple[str, int], int] = msgspec.field(default_factory=dict)
    """How far each has been read, and its invalid messages rejected."""
    waiting: dict[tuple[str, int], list[Stretch]] = msgspec.field(default_factory=dict)
    """Between those two offsets, all has been taken in but these."""
    held: list[CheckIn] = msgspec.field(default_factory=list)
    """Check-ins from before `offsets` whose time has not come."""
    marks: Marks = msgspec.field(default_factory=dict)
    no_erasure_until: float = 0.0
    """By the wall clock. An erasure that is still unread came after this, whatever its producer stamped on it."""
    unlearned: EndedEpoch | None = None
    """The one before the present, until the predictors have done it. They then wait for what is learned from it."""

    @property
    def weighted_epoch(self) -> int:
        """The latest that has its weights."""
        return self.state.epoch.number - bool(self.unlearned)

    @classmethod
    def load(cls, store: Store) -> Progress:
        [stored] = store.read("intake", ["progress"])
        return msgspec.msgpack.decode(stored, type=cls) if stored else cls()

    def stored(self) -> Writes:
        return {"intake": {"progress": msgspec.msgpack.encode(self)}}


def hold_back(store: Store, time: float, for_s: int) -> bool:
    """Have the intake keep check-ins from that time on waiting. Says whether it was already keeping some."""
    return store.redis.set(store.keys.table("import"), repr(time), px=for_s * 1000 or 1, get=True) is not None


def held_back_from(store: Store) -> float:
    return float(store.redis.get(store.keys.table("import")) or inf)
