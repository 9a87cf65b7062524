"""Who is whose friend, and when."""

from bisect import bisect
from collections.abc import Iterable
from functools import lru_cache
from math import inf
from typing import NamedTuple, TypeAlias

import msgspec

from whenwhere.ids import END_OF_ID, pack_ids, unpack_ids
from whenwhere.messages.inputs import Friendship
from whenwhere.table import Reader, Table, Writes

MAX_FRIENDS = 50_000
TOO_MANY_FRIENDS = f"a person can have at most {MAX_FRIENDS} friends, past ones included"
CHANGES_KEPT = 256
FRIENDS_TABLE = "friends"


class _Change(NamedTuple):
    """Sorts into the order in which changes win: by time, then record timestamp, then offset."""

    time: float
    sent: float
    offset: int
    active: bool
    dated: bool


_Log: TypeAlias = dict[str, list[_Change]]
_Timelines: TypeAlias = dict[str, list[tuple[float, bool]]]
"""For each friend, the times at which the friendship begins and ends."""
_DatedCircle: TypeAlias = tuple[float, bytes, bytes, None]
"""The time of a person's last dated change, their roster from then on, their packed `_Timelines`, and a last byte
that tells this from a roster. The circle of a person with no dated change is just their roster, or packed ids."""

_encode = msgspec.msgpack.encode
_decode_log = msgspec.msgpack.Decoder(_Log).decode
_decode_circle = lru_cache(maxsize=2048)(msgspec.msgpack.Decoder(_DatedCircle).decode)
_decode_timelines = lru_cache(maxsize=256)(msgspec.msgpack.Decoder(_Timelines).decode)


def roster_at(circle: bytes, time: float) -> bytes:
    """Read a person's entry in `FriendGraph.circles`."""
    if not circle or circle[-1] == END_OF_ID:
        return circle
    since, roster, timelines, _ = _decode_circle(circle)
    return roster if time >= since else _roster_from(_decode_timelines(timelines), time)


def friends_at(circle: bytes, time: float) -> list[str]:
    """Sorted."""
    return unpack_ids(roster_at(circle, time))


def _roster_from(timelines: _Timelines, time: float) -> bytes:
    return pack_ids(
        friend for friend, steps in timelines.items() if (done := bisect(steps, (time, True))) and steps[done - 1][1]
    )


class FriendGraph:
    """Dated changes are kept and read as of each check-in's time, so they may arrive in any order."""

    def __init__(self, read: Reader) -> None:
        self.circles: Table[str] = Table(FRIENDS_TABLE, read)
        self._logs: Table[str] = Table("friendships", read, capacity=0)

    def update(self, changes: list[tuple[Friendship, float, int]], reached: float) -> list[int]:
        """Apply (friendship, record timestamp, offset)s. Returns the indices of any past `MAX_FRIENDS`.

        An undated change overrides all that was dated up to `reached`, the latest check-in so far.
        """
        logs = self._open(user for friendship, _, _ in changes for user in friendship[:2])
        refused = []
        for index, ((user, friend, active, time), sent, offset) in enumerate(changes):
            if user == friend:
                continue
            own, other = logs[user], logs[friend]
            if friend not in own and max(len(own), len(other)) >= MAX_FRIENDS:
                refused.append(index)
                continue
            change = _Change(reached if time is None else time, sent, offset, active, time is not None)
            own[friend] = other[user] = _with(own[friend], change) if friend in own else [change]
        self._save(logs)
        return refused

    def erase(self, user: str) -> list[str]:
        """Remove a person. Returns everyone who is or was their friend."""
        friends = list(self.changes_of(user))
        logs = self._open(friends)
        for log in logs.values():
            del log[user]
        self._save(logs | {user: {}})
        return friends

    def load(self, users: Iterable[str]) -> None:
        self._logs.load(users)

    def changes_of(self, user: str) -> _Log:
        return self._open([user])[user]

    def flush(self) -> Writes:
        return self.circles.flush() | self._logs.flush()

    def _open(self, users: Iterable[str]) -> dict[str, _Log]:
        unique = set(users)
        self._logs.load(unique)
        return {user: _decode_log(log) if (log := self._logs[user]) else {} for user in unique}

    def _save(self, logs: dict[str, _Log]) -> None:
        for user, log in logs.items():
            self._logs.put(user, _encode(log) if log else b"")
            self.circles.put(user, _circle(log))


def _with(changes: list[_Change], new: _Change) -> list[_Change]:
    """A pair's changes: at most one undated, which comes first, then the dated ones after it in time."""
    undated = [change for change in (*changes, new) if not change.dated]
    base = [max(undated, key=lambda change: (change.sent, change.offset))] if undated else []
    dated = sorted(change for change in (*changes, new) if change.dated and [change] > base)
    return base + dated[-CHANGES_KEPT:]


def _circle(log: _Log) -> bytes:
    if not any(changes[-1].dated for changes in log.values()):
        return pack_ids(sorted(friend for friend, [change] in log.items() if change.active))
    timelines = {friend: _timeline(log[friend]) for friend in sorted(log)}
    since = max(steps[-1][0] for steps in timelines.values())
    return _encode((since, _roster_from(timelines, since), _encode(timelines), None))


def _timeline(changes: list[_Change]) -> list[tuple[float, bool]]:
    first, steps = changes[0], {change.time if change.dated else -inf: change.active for change in changes}
    if not first.dated and any(change.time <= first.sent > change.sent for change in changes[1:]):
        # Sent after a dated change had taken effect, it also overrides that one from then on.
        steps[first.sent] = first.active
    return sorted(steps.items())
