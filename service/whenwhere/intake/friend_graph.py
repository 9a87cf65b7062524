"""Who is whose friend, and when."""

from collections.abc import Iterable
from itertools import chain
from typing import TypeAlias
from zlib import crc32

import msgspec

from whenwhere.common.table import Reader, Table, Writes
from whenwhere.intake.friendship_changes import Change, is_always, spans_of, with_change
from whenwhere.messages.friend_lists import FriendLists, friend_list, lasting_list, page_key, paged_list
from whenwhere.messages.inputs import Friendship

MAX_FRIENDS = 50_000
TOO_MANY_FRIENDS = f"a person can have at most {MAX_FRIENDS} friends, past ones included"
PAGE_FRIENDS = 64
"""Past twice as many, a person's friends are split into pages, so that a change costs the same however many."""


class SentFriendship(msgspec.Struct, frozen=True, gc=False):
    friendship: Friendship
    sent: float = 0.0
    """The timestamp of its record."""
    offset: int = 0


class _Pages(msgspec.Struct, array_like=True):
    pages: int
    friends: int

    def key(self, user: str, friend: str) -> str:
        return page_key(user, crc32(friend.encode()) % self.pages)


Log: TypeAlias = dict[str, list[Change]]

_encode = msgspec.msgpack.encode
_decode_log = msgspec.msgpack.Decoder(Log).decode
_decode_head = msgspec.msgpack.Decoder(Log | _Pages).decode


class FriendGraph:
    """Dated changes are kept and read as of each check-in's time, so they may arrive in any order."""

    def __init__(self, read: Reader) -> None:
        self.lists = FriendLists(read)
        self._stored_heads: Table[str] = Table("friendships", read, capacity=0)
        self._stored_pages: Table[str] = Table("friendship-pages", read, capacity=0)
        self._heads: dict[str, Log | _Pages] = {}
        self._pages: dict[str, Log] = {}
        self._counts: dict[str, int] = {}
        """These three hold what is open to change, until `_save`."""

    def update(self, changes: list[SentFriendship], reached: float) -> list[int]:
        """Returns the indices of any past `MAX_FRIENDS`.

        An undated change overrides all that was dated up to `reached`, the latest check-in so far.
        """
        pairs = [one.friendship[:2] for one in changes]
        self._open(pairs)
        refused, counts = [], self._counts
        for index, one in enumerate(changes):
            user, friend, active, time = one.friendship
            if user == friend:
                continue
            own, other = self._log(user, friend), self._log(friend, user)
            change = Change(reached if time is None else time, one.sent, one.offset, active, time is not None)
            if friend in own:
                own[friend] = other[user] = with_change(own[friend], change)
            elif counts[user] < MAX_FRIENDS > counts[friend]:
                own[friend] = other[user] = [change]
                counts[user] += 1
                counts[friend] += 1
            else:
                refused.append(index)
        self._save()
        return refused

    def erase(self, users: Iterable[str]) -> dict[str, list[str]]:
        """Remove people. Returns for each everyone who is or was their friend."""
        friends = {user: list(log) for user, log in self.logs(users).items()}
        pairs = [(user, friend) for user, own in friends.items() for friend in own]
        self._open(pairs)
        for user, friend in pairs + [(friend, user) for user, friend in pairs]:
            if self._log(user, friend).pop(friend, None):
                self._counts[user] -= 1
        self._save()
        return friends

    def logs(self, users: Iterable[str]) -> dict[str, Log]:
        """All the changes that are kept of each one's friendships."""
        self._stored_heads.load(users := list(users))
        heads = {user: _decode_head(head) if (head := self._stored_heads[user]) else {} for user in users}
        return {user: self._whole(user, head) for user, head in heads.items()}

    def rewrite(self, users: list[str]) -> None:
        """Make these people's friend lists anew from their changes."""
        self._open([(user, user) for user in users])
        self._save()

    def flush(self) -> Writes:
        return self.lists.flush() | self._stored_heads.flush() | self._stored_pages.flush()

    def _open(self, pairs: list[tuple[str, str]]) -> None:
        """Read where each of a pair keeps the other."""
        self._stored_heads.load(users := set(chain.from_iterable(pairs)))
        self._heads = {user: _decode_head(head) if (head := self._stored_heads[user]) else {} for user in users}
        paged = {user: own for user, own in self._heads.items() if isinstance(own, _Pages)}
        self._counts = {user: own.friends if isinstance(own, _Pages) else len(own) for user, own in self._heads.items()}
        sides = (side for pair in pairs if not paged.keys().isdisjoint(pair) for side in (pair, pair[::-1]))
        self._pages = self._read_pages({paged[user].key(user, friend) for user, friend in sides if user in paged})

    def _read_pages(self, keys: Iterable[str]) -> dict[str, Log]:
        self._stored_pages.load(keys := list(keys))
        return {key: _decode_log(page) if (page := self._stored_pages[key]) else {} for key in keys}

    def _log(self, user: str, friend: str) -> Log:
        head = self._heads[user]
        return self._pages[head.key(user, friend)] if isinstance(head, _Pages) else head

    def _whole(self, user: str, head: Log | _Pages) -> Log:
        if not isinstance(head, _Pages):
            return head
        pages = self._read_pages(page_key(user, number) for number in range(head.pages))
        return {friend: changes for page in pages.values() for friend, changes in page.items()}

    def _save(self) -> None:
        self._save_pages(self._pages)
        heads, lists = {}, {}
        for user, head in self._heads.items():
            friends, pages = self._counts[user], head.pages if isinstance(head, _Pages) else 1
            if friends > 2 * PAGE_FRIENDS * pages:
                head = self._split(user, self._whole(user, head))
            if isinstance(head, _Pages):
                head.friends, lists[user] = friends, paged_list(head.pages) if friends else b""
            else:
                lists[user] = _friend_list(head)
            heads[user] = _encode(head) if friends else b""
        self.lists.heads.put_all(lists)
        self._stored_heads.put_all(heads)
        self._heads, self._pages, self._counts = {}, {}, {}

    def _split(self, user: str, log: Log) -> _Pages:
        head = _Pages(pages=len(log) // PAGE_FRIENDS, friends=len(log))
        pages: dict[str, Log] = {page_key(user, number): {} for number in range(head.pages)}
        for friend, changes in log.items():
            pages[head.key(user, friend)][friend] = changes
        self._save_pages(pages)
        return head

    def _save_pages(self, pages: dict[str, Log]) -> None:
        for key, page in pages.items():
            self._stored_pages.put(key, _encode(page) if page else b"")
            self.lists.pages.put(key, _friend_list(page))


def _friend_list(log: Log) -> bytes:
    if all(map(is_always, log.values())):
        return lasting_list(sorted(log))
    return friend_list({friend: spans_of(log[friend]) for friend in sorted(log)})
