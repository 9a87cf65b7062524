"""Which of a pair's changes wins, and so through which spans of time they are friends."""

from itertools import pairwise
from math import inf
from operator import attrgetter

import msgspec

CHANGES_KEPT = 256


class Change(msgspec.Struct, array_like=True, frozen=True, gc=False):
    time: float
    sent: float
    offset: int
    active: bool
    dated: bool


_precedence = attrgetter("time", "sent", "offset")


def with_change(changes: list[Change], new: Change) -> list[Change]:
    """A pair's changes: at most one undated, which comes first, then the dated ones after it in time."""
    undated = [change for change in (*changes, new) if not change.dated]
    base = [max(undated, key=attrgetter("sent", "offset"))] if undated else []
    dated = sorted((change for change in (*changes, new) if change.dated), key=_precedence)
    dated = [change for change in dated if not base or _precedence(change) > _precedence(base[0])]
    return base + dated[-CHANGES_KEPT:]


def is_always(changes: list[Change]) -> bool:
    """As nearly all are."""
    return len(changes) == 1 and changes[0].active and not changes[0].dated


def spans_of(changes: list[Change]) -> list[tuple[float, float]]:
    first = changes[0]
    if len(changes) == 1:
        return [(first.time if first.dated else -inf, inf)] * first.active
    steps = {change.time if change.dated else -inf: change.active for change in changes}
    if not first.dated and any(change.time <= first.sent > change.sent for change in changes[1:]):
        # Sent after a dated change had taken effect, it also overrides that one from then on.
        steps[first.sent] = first.active
    return [(start, end) for start, end in pairwise([*sorted(steps), inf]) if steps[start]]
