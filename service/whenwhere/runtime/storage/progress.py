"""How far the intake has got."""

from typing import TypeAlias

import msgspec

from whenwhere.common.table import Writes
from whenwhere.intake.intake import IntakeState
from whenwhere.messages.inputs import CheckIn
from whenwhere.runtime.storage.store import Store

Marks: TypeAlias = dict[tuple[str, int], tuple[int, int]]
"""The offset and timestamp of the last record read from each input partition."""


class Progress(msgspec.Struct):
    state: IntakeState = msgspec.field(default_factory=IntakeState)
    rounds: int = 0
    offsets: dict[tuple[str, int], int] = msgspec.field(default_factory=dict)
    """Where to resume in each input partition."""
    validated: dict[tuple[str, int], int] = msgspec.field(default_factory=dict)
    """How far each has been read, and its invalid messages rejected."""
    held: list[CheckIn] = msgspec.field(default_factory=list)
    """Check-ins from before `offsets` whose time has not come."""
    marks: Marks = msgspec.field(default_factory=dict)
    no_erasure_until: float = 0.0
    """By the wall clock. An erasure that is still unread came after this, whatever its producer stamped on it."""

    @classmethod
    def load(cls, store: Store) -> "Progress":
        [stored] = store.read("intake", ["progress"])
        return msgspec.msgpack.decode(stored, type=cls) if stored else cls()

    def stored(self) -> Writes:
        return {"intake": {"progress": msgspec.msgpack.encode(self)}}
