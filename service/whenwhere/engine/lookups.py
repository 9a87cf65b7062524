"""The intake's tables that the predictor reads. They run ahead of it, so each entry is read as of a time."""

from collections.abc import Callable
from typing import NamedTuple

from whenwhere.meetings.friends import FRIENDS_TABLE
from whenwhere.places.visitors import WITHDRAWN_TABLE, is_withdrawn
from whenwhere.table import Reader, Table


class Lookups(NamedTuple):
    circles: Table[str]
    withdrawn: Table[int]

    @classmethod
    def stored(cls, read: Reader) -> "Lookups":
        return cls(Table(FRIENDS_TABLE, read), Table(WITHDRAWN_TABLE, read))

    def withdrawn_at(self, time: float) -> Callable[[int], bool]:
        table = self.withdrawn
        return lambda place: bool(turns := table[place]) and is_withdrawn(turns, time)
