"""The intake's tables that the predictor reads. They run ahead of it, so each entry is read as of a time."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from whenwhere.common.table import Reader, Table
from whenwhere.forecast.model import Forecast, Situation
from whenwhere.messages.friend_lists import FriendLists, friends_at
from whenwhere.places.names import Names
from whenwhere.places.visitors import WITHDRAWN_TABLE, is_withdrawn


class Lookups(NamedTuple):
    friend_lists: FriendLists
    withdrawn: Table[int]
    names: Names

    @classmethod
    def stored(cls, read: Reader) -> Lookups:
        return cls(FriendLists(read), Table(WITHDRAWN_TABLE, read), Names(read))

    def friends(self, user: str, time: float) -> list[str]:
        return friends_at(self.friend_lists[user], time)

    def discreet(self, forecasts: list[Forecast], situations: Sequence[Situation]) -> list[Forecast]:
        """Without the places that are hidden from each person."""
        self.withdrawn.load(listed := np.unique(np.concatenate([one.places for one in forecasts])).tolist())
        if not (ever := set(filter(self.withdrawn.__getitem__, listed))):
            return forecasts
        return [
            forecast.without(situation.hidden(ever.intersection(forecast.places.tolist())))
            for forecast, situation in zip(forecasts, situations, strict=True)
        ]

    def withdrawn_among(self, time: float, places: Iterable[int]) -> list[int]:
        return [
            place for place in filter(self.withdrawn.__getitem__, places) if is_withdrawn(self.withdrawn[place], time)
        ]
