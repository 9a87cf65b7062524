"""The intake's tables that the predictor reads. They run ahead of it, so each entry is read as of a time."""

from typing import NamedTuple

from whenwhere.common.table import Reader, Table
from whenwhere.messages.friend_lists import FriendLists, friends_at
from whenwhere.places.names import Names
from whenwhere.places.visitors import WITHDRAWN_TABLE, is_withdrawn


class Lookups(NamedTuple):
    friend_lists: FriendLists
    withdrawn: Table[int]
    names: Names

    @classmethod
    def stored(cls, read: Reader) -> "Lookups":
        return cls(FriendLists(read), Table(WITHDRAWN_TABLE, read), Names(read))

    def friends(self, user: str, time: float) -> list[str]:
        return friends_at(self.friend_lists[user], time)

    def withdrawn_among(self, time: float, places: list[int]) -> list[int]:
        ever = filter(self.withdrawn.__getitem__, places)
        return [place for place in ever if is_withdrawn(self.withdrawn[place], time)]
