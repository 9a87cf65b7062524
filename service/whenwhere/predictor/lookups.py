"""The intake's tables that the predictor reads. They run ahead of it, so each entry is read as of a time."""

from collections.abc import Callable
from typing import NamedTuple

from whenwhere.common.table import Reader, Table
from whenwhere.messages.friend_lists import FRIEND_LISTS_TABLE, FriendList
from whenwhere.places.visitors import WITHDRAWN_TABLE, is_withdrawn


class Lookups(NamedTuple):
    friend_lists: Table[str]
    withdrawn: Table[int]

    @classmethod
    def stored(cls, read: Reader) -> "Lookups":
        return cls(Table(FRIEND_LISTS_TABLE, read), Table(WITHDRAWN_TABLE, read))

    def friends(self, user: str, time: float) -> list[str]:
        return FriendList.decoded(self.friend_lists[user]).at(time)

    def withdrawn_at(self, time: float) -> Callable[[int], bool]:
        table = self.withdrawn
        return lambda place: bool(turns := table[place]) and is_withdrawn(turns, time)
