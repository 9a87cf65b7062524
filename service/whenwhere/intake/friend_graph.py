"""Who is whose friend, and when."""

from collections.abc import Iterable
from itertools import pairwise
from math import inf
from operator import attrgetter
from typing import NamedTuple, TypeAlias

import msgspec

from whenwhere.common.table import Reader, Table, Writes
from whenwhere.messages.friend_lists import FRIEND_LISTS_TABLE, FriendList
from whenwhere.messages.inputs import Friendship

MAX_FRIENDS = 50_000
TOO_MANY_FRIENDS = f"a person can have at most {MAX_FRIENDS} friends, past ones included"
CHANGES_KEPT = 256


class _Change(NamedTuple):
    time: float
    sent: float
    offset: int
    active: bool
    dated: bool


class SentFriendship(NamedTuple):
    friendship: Friendship
    sent: float = 0.0
    """The timestamp of its record."""
    offset: int = 0


_Log: TypeAlias = dict[str, list[_Change]]

_precedence = attrgetter("time", "sent", "offset")
"""The order in which changes win."""

_encode = msgspec.msgpack.encode
_decode_log = msgspec.msgpack.Decoder(_Log).decode


class FriendGraph:
    """Dated changes are kept and read as of each check-in's time, so they may arrive in any order."""

    def __init__(self, read: Reader) -> None:
        self.lists: Table[str] = Table(FRIEND_LISTS_TABLE, read)
        self._logs: Table[str] = Table("friendships", read, capacity=0)

    def update(self, changes: list[SentFriendship], reached: float) -> list[int]:
        """Returns the indices of any past `MAX_FRIENDS`.

        An undated change overrides all that was dated up to `reached`, the latest check-in so far.
        """
        logs = self._open(user for one in changes for user in (one.friendship.user_id, one.friendship.friend_id))
        refused = []
        for index, (friendship, sent, offset) in enumerate(changes):
            user, friend, time = friendship.user_id, friendship.friend_id, friendship.time
            if user == friend:
                continue
            own, other = logs[user], logs[friend]
            if friend not in own and max(len(own), len(other)) >= MAX_FRIENDS:
                refused.append(index)
                continue
            change = _Change(reached if time is None else time, sent, offset, friendship.active, time is not None)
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
        return self.lists.flush() | self._logs.flush()

    def _open(self, users: Iterable[str]) -> dict[str, _Log]:
        unique = set(users)
        self._logs.load(unique)
        return {user: _decode_log(log) if (log := self._logs[user]) else {} for user in unique}

    def _save(self, logs: dict[str, _Log]) -> None:
        for user, log in logs.items():
            self._logs.put(user, _encode(log) if log else b"")
            self.lists.put(user, friend_list(log).encoded())


def _with(changes: list[_Change], new: _Change) -> list[_Change]:
    """A pair's changes: at most one undated, which comes first, then the dated ones after it in time."""
    undated = [change for change in (*changes, new) if not change.dated]
    base = [max(undated, key=lambda change: (change.sent, change.offset))] if undated else []
    dated = sorted((change for change in (*changes, new) if change.dated), key=_precedence)
    dated = [change for change in dated if not base or _precedence(change) > _precedence(base[0])]
    return base + dated[-CHANGES_KEPT:]


def friend_list(log: _Log) -> FriendList:
    return FriendList.of({friend: _spans(log[friend]) for friend in sorted(log)})


def _spans(changes: list[_Change]) -> list[tuple[float, float]]:
    first, *later = changes
    if not later:
        return [(first.time if first.dated else -inf, inf)] * first.active
    steps = {change.time if change.dated else -inf: change.active for change in changes}
    if not first.dated and any(change.time <= first.sent > change.sent for change in later):
        # Sent after a dated change had taken effect, it also overrides that one from then on.
        steps[first.sent] = first.active
    return [(start, end) for start, end in pairwise([*sorted(steps), inf]) if steps[start]]
