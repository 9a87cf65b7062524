"""Which of a pair's changes wins, and so through which spans of time they are friends."""

from collections.abc import Iterable
from itertools import pairwise
from math import inf
from operator import attrgetter
from struct import Struct

import msgspec

CHANGES_KEPT = 256


class Change(msgspec.Struct, array_like=True, frozen=True, gc=False):
    time: float
    sent: float
    offset: int
    active: bool
    dated: bool


_precedence = attrgetter("time", "sent", "offset")
_STORED = Struct("<ddq??")
"""The flags are for ended and dated. A pair's changes lie end to end, less their trailing zeros."""


def pack_change(time: float, sent: float, offset: int, active: bool, dated: bool) -> bytes:
    return _STORED.pack(time, sent, offset, not active, dated).rstrip(b"\0")


def pack_changes(changes: list[Change]) -> bytes:
    """
    >>> changes = [Change(0.0, 0.0, 0, True, False), Change(5.0, 9.0, 3, False, True)]
    >>> [unpack_changes(pack_changes(some)) == some for some in (changes, changes[:1])]
    [True, True]
    """
    return b"".join(pack_change(*msgspec.structs.astuple(one)).ljust(_STORED.size, b"\0") for one in changes).rstrip(
        b"\0"
    )


def unpack_changes(packed: bytes) -> list[Change]:
    rows = _STORED.iter_unpack(packed.ljust(_STORED.size, b"\0"))
    return [Change(time, sent, offset, not ended, dated) for time, sent, offset, ended, dated in rows]


def are_always(packed: Iterable[bytes]) -> bool:
    """Whether each is one undated beginning, as nearly all are. Only those end before the flags."""
    return max(map(len, packed), default=0) <= _STORED.size - 2


def with_change(changes: list[Change], new: Change) -> list[Change]:
    """A pair's changes: at most one undated, which comes first, then the dated ones after it in time."""
    undated = [change for change in (*changes, new) if not change.dated]
    base = [max(undated, key=attrgetter("sent", "offset"))] if undated else []
    dated = sorted((change for change in (*changes, new) if change.dated), key=_precedence)
    dated = [change for change in dated if not base or _precedence(change) > _precedence(base[0])]
    return base + dated[-CHANGES_KEPT:]


def spans_of(changes: list[Change]) -> list[tuple[float, float]]:
    first = changes[0]
    if len(changes) == 1:
        return [(first.time if first.dated else -inf, inf)] * first.active
    steps = {change.time if change.dated else -inf: change.active for change in changes}
    if not first.dated and any(change.time <= first.sent > change.sent for change in changes[1:]):
        # Sent after a dated change had taken effect, it also overrides that one from then on.
        steps[first.sent] = first.active
    return [(start, end) for start, end in pairwise([*sorted(steps), inf]) if steps[start]]
