"""The intake's tables that the predictor reads. They run ahead of it, so each entry is read as of a time."""

from typing import NamedTuple

from whenwhere.common.table import Reader, Table
from whenwhere.messages.friend_lists import FriendLists
from whenwhere.places.visitors import WITHDRAWN_TABLE, is_withdrawn


class Lookups(NamedTuple):
    friend_lists: FriendLists
    withdrawn: Table[int]

    @classmethod
    def stored(cls, read: Reader) -> "Lookups":
        return cls(FriendLists(read), Table(WITHDRAWN_TABLE, read))

    def friends(self, user: str, time: float) -> list[str]:
        return self.friend_lists[user].at(time)

    def withdrawn_among(self, time: float, places: list[int]) -> list[int]:
        ever = filter(self.withdrawn.__getitem__, places)
        return [place for place in ever if is_withdrawn(self.withdrawn[place], time)]
