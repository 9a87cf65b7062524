"""The intake's tables that the predictor reads. They run ahead of it, so each entry is read as of a time."""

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

    def withdrawn_among(self, time: float, places: list[int]) -> list[int]:
        ever = filter(self.withdrawn.__getitem__, places)
        return [place for place in ever if is_withdrawn(self.withdrawn[place], time)]
