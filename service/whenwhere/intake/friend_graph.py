"""Who is whose friend, and when."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from operator import attrgetter
from typing import Any
from zlib import crc32

import msgspec

from whenwhere.common.table import Reader, Table, Writes
from whenwhere.intake.friendship_changes import (
    Change,
    are_always,
    pack_change,
    pack_changes,
    spans_of,
    unpack_changes,
    with_change,
)
from whenwhere.messages.friend_lists import FriendLists, friend_list, lasting_list, page_key, paged_list
from whenwhere.messages.inputs import Friendship

LOGS_TABLE = "friendships"
MAX_FRIENDS = 50_000
TOO_MANY_FRIENDS = f"a person can have at most {MAX_FRIENDS} friends, past ones included"
PAGE_FRIENDS = 64
"""Past twice as many, a person's friends are split into pages, so that a change costs the same however many."""


class SentFriendship(msgspec.Struct, frozen=True, gc=False):
    friendship: Friendship
    sent: float = 0.0
    """The timestamp of its record."""
    offset: int = 0


type Log = dict[str, bytes]
"""The packed changes of each of a person's friendships."""


class _Pages(msgspec.Struct, array_like=True):
    pages: int
    friends: int

    def key(self, user: str, friend: str) -> str:
        return page_key(user, crc32(friend.encode()) % self.pages)


class _PagedLog:
    """Stands for a `Log`, as far as its pages have been read."""

    def __init__(self, user: str, head: _Pages, pages: dict[str, Log]) -> None:
        self.head, self._user, self._pages = head, user, pages

    def __len__(self) -> int:
        return self.head.friends

    def __contains__(self, friend: str) -> bool:
        return friend in self._page(friend)

    def __getitem__(self, friend: str) -> bytes:
        return self._page(friend)[friend]

    def __setitem__(self, friend: str, changes: bytes) -> None:
        self.head.friends += friend not in (page := self._page(friend))
        page[friend] = changes

    def __delitem__(self, friend: str) -> None:
        del self._page(friend)[friend]
        self.head.friends -= 1

    def _page(self, friend: str) -> Log:
        return self._pages[self.head.key(self._user, friend)]


_encode = msgspec.msgpack.Encoder().encode
_decode_log = msgspec.msgpack.Decoder(Log).decode
_decode_head = msgspec.msgpack.Decoder(Log | _Pages).decode
_user, _friend = attrgetter("friendship.user_id"), attrgetter("friendship.friend_id")


class FriendGraph:
    """Dated changes are kept and read as of each check-in's time, so they may arrive in any order."""

    def __init__(self, read: Reader) -> None:
        self.lists = FriendLists(read)
        self._stored_heads: Table[str] = Table(LOGS_TABLE, read, capacity=0)
        self._stored_pages: Table[str] = Table("friendship-pages", read, capacity=0)

    def update(self, changes: list[SentFriendship], reached: float) -> list[int]:
        """Returns the indices of any past `MAX_FRIENDS`.

        An undated change overrides all that was dated up to `reached`, the latest check-in so far.
        """
        refused = []
        with self._changing(list(map(_user, changes)), list(map(_friend, changes))) as logs:
            for index, one in enumerate(changes):
                user, friend, active, time = one.friendship
                if user == friend:
                    continue
                own, other = logs[user], logs[friend]
                change = pack_change(reached if time is None else time, one.sent, one.offset, active, time is not None)
                if friend in own:
                    own[friend] = other[user] = pack_changes(
                        with_change(unpack_changes(own[friend]), *unpack_changes(change))
                    )
                elif len(own) < MAX_FRIENDS > len(other):
                    own[friend] = other[user] = change
                else:
                    refused.append(index)
        return refused

    def erase(self, users: Iterable[str]) -> dict[str, list[str]]:
        """Remove people. Returns for each everyone who is or was their friend."""
        friends = {user: list(self._whole(user, head)) for user, head in self._heads(users).items()}
        pairs = [(user, friend) for user, own in friends.items() for friend in own]
        with self._changing([user for user, _ in pairs], [friend for _, friend in pairs]) as logs:
            for user, friend in pairs:
                if friend in logs[user]:
                    del logs[user][friend], logs[friend][user]
        return friends

    def logs(self, users: Iterable[str]) -> dict[str, dict[str, list[Change]]]:
        """All the changes that are kept of each one's friendships."""
        return {
            user: {friend: unpack_changes(changes) for friend, changes in self._whole(user, head).items()}
            for user, head in self._heads(users).items()
        }

    def rewrite(self, users: list[str]) -> None:
        """Make these people's friend lists anew from their changes."""
        with self._changing(users, users):
            pass

    def flush(self) -> Writes:
        return self.lists.flush() | self._stored_heads.flush() | self._stored_pages.flush()

    @contextmanager
    def _changing(self, users: list[str], friends: list[str]) -> Iterator[Mapping[str, Log | _PagedLog]]:
        """Reads where each of these pairs keeps the other, and saves that afterwards."""
        heads, pages = self._heads(users + friends), dict[str, Log]()
        logs: dict[str, Any] = heads.copy()
        if paged := {user: head for user, head in heads.items() if isinstance(head, _Pages)}:
            sides = zip(users + friends, friends + users, strict=True)
            pages = self._read_pages({paged[user].key(user, friend) for user, friend in sides if user in paged})
            logs |= {user: _PagedLog(user, head, pages) for user, head in paged.items()}
        yield logs
        self._save_pages(pages)
        self._save(heads)

    def _heads(self, users: Iterable[str]) -> dict[str, Log | _Pages]:
        (stored := self._stored_heads).load(distinct := dict.fromkeys(users))
        return {user: _decode_head(head) if (head := stored[user]) else {} for user in distinct}

    def _read_pages(self, keys: Iterable[str]) -> dict[str, Log]:
        self._stored_pages.load(keys := list(keys))
        return {key: _decode_log(page) if (page := self._stored_pages[key]) else {} for key in keys}

    def _whole(self, user: str, head: Log | _Pages) -> Log:
        if not isinstance(head, _Pages):
            return head
        pages = self._read_pages(page_key(user, number) for number in range(head.pages))
        return {friend: changes for page in pages.values() for friend, changes in page.items()}

    def _save(self, heads: dict[str, Log | _Pages]) -> None:
        stored, lists = {}, {}
        for user, head in heads.items():
            friends, pages = (head.friends, head.pages) if isinstance(head, _Pages) else (len(head), 1)
            if friends > 2 * PAGE_FRIENDS * pages:
                head = self._split(user, self._whole(user, head))
            if not friends:
                stored[user] = lists[user] = b""
            else:
                stored[user] = _encode(head)
                lists[user] = paged_list(head.pages) if isinstance(head, _Pages) else _friend_list(head)
        self.lists.heads.put_all(lists)
        self._stored_heads.put_all(stored)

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
    if are_always(log.values()):
        return lasting_list(sorted(log))
    return friend_list({friend: spans_of(unpack_changes(log[friend])) for friend in sorted(log)})
