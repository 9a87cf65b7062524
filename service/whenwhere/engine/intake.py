"""The first stage: keeps stream time, friendships and places, and deals ordered check-ins out by area."""

from collections.abc import Mapping, Sequence
from math import inf
from typing import Any

import msgspec
import numpy as np

from whenwhere.engine.lookups import Lookups
from whenwhere.engine.parcels import AreaParcel, Erased, FriendLost, deal_out
from whenwhere.forecast.history import Records
from whenwhere.ids import IdLists
from whenwhere.meetings.clock import StreamClock
from whenwhere.meetings.endings import Ending, Endings
from whenwhere.meetings.friends import FriendGraph, roster_at
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.places.scheme import Places
from whenwhere.places.visitors import Visitors
from whenwhere.settings import EngineSettings
from whenwhere.table import Reader, Writes

QUIET_AREA_TICK_S = 60


class IntakeState(msgspec.Struct):
    clock: StreamClock = msgspec.field(default_factory=StreamClock)
    reached: float = -inf
    """The time of the latest check-in, whoever's it was."""
    horizons: dict[int, float] = msgspec.field(default_factory=lambda: {0: -inf})
    """The horizon last sent to each detector partition that is in use."""


class Intake:
    def __init__(
        self,
        settings: EngineSettings,
        places: Places,
        read: Reader,
        state: IntakeState,
        endings: Endings,
        partitions: int = 1,
    ) -> None:
        self.state = state
        self._endings = endings
        self._graph = FriendGraph(read)
        self._visitors = Visitors(read, settings.min_visitors)
        self.lookups = Lookups(self._graph.circles, self._visitors.withdrawn)
        self._places = places
        self._lateness_s = settings.lateness_s
        self._partitions = partitions
        self._erased: dict[str, list[str]] = {}
        self._ended: list[Ending] = []

    def befriend(self, changes: list[tuple[Friendship, float, int]]) -> list[int]:
        """See `FriendGraph.update`."""
        reached = self.state.reached
        ended = [
            Ending(reached if time is None else time, user, friend)
            for (user, friend, active, time), _, _ in changes
            if not active
        ]
        self._endings.add([ending for ending in ended if ending.time > reached])
        self._ended += [ending for ending in ended if -inf < ending.time <= reached]
        return self._graph.update(changes, reached)

    def erase(self, histories: Mapping[str, Records]) -> None:
        """Each history must have all of its person's check-ins that were dealt."""
        for user, history in histories.items():
            self._erased.setdefault(user, []).extend(self._graph.erase(user))
            self._places.venues.forget(self._visitors.erase(user, history["place"].tolist(), self.state.reached))
            self.state.clock.forget(user)
        self._endings.erase(histories)

    def has_news(self, now: float) -> bool:
        """Whether `deal` has work although nothing has come in."""
        return self.state.reached > -inf and self._endings.any_untold(now)

    def deal(self, check_ins: Sequence[CheckIn], now: float = -inf) -> dict[int, AreaParcel]:
        """Make one round from these check-ins, in the order given, and all else that came since the last.

        `now` is the clock's time, if no more check-ins are waiting.
        """
        state = self.state
        news = self._news([check_in[0] for check_in in check_ins], now)
        parcels = self._parcels(check_ins) if check_ins else {}
        horizon = state.clock.time - self._lateness_s
        if news:
            parcels.setdefault(0, AreaParcel(horizon)).news = news
        # A partition without check-ins still hears of erasures, and of time passing, which ends its meetings.
        for partition, told in state.horizons.items():
            if self._erased or horizon > told + QUIET_AREA_TICK_S:
                parcels.setdefault(partition, AreaParcel(horizon))
        for partition, parcel in parcels.items():
            state.horizons[partition], parcel.erased = horizon, list(self._erased)
        self._erased, self._ended = {}, []
        return parcels

    def flush(self) -> Writes:
        return self._graph.flush() | self._places.venues.flush() | self._visitors.flush() | self._endings.flush()

    def _news(self, times: list[float], now: float) -> list[tuple[int, str, Erased | FriendLost]]:
        reached = self.state.reached
        now, news = max(now, reached), list[tuple[int, str, Erased | FriendLost]]()
        for user, friends in self._erased.items():
            news += [(0, user, Erased()), *((0, friend, FriendLost(user, now, True)) for friend in friends)]
        endings = [(0, ending._replace(time=now)) for ending in self._ended]
        if times:
            latest = np.maximum.accumulate(times)
            # Before the first check-in there is no prediction to revise.
            due = [end for end in self._endings.reach(latest[-1]) if reached > -inf or end.time > times[0]]
            endings += zip(latest.searchsorted([ending.time for ending in due]).tolist(), due, strict=True)
        elif self.has_news(now):
            endings += [(0, ending) for ending in self._endings.foretell(now)]
        for position, (time, user, friend) in endings:
            news += (position, user, FriendLost(friend, time)), (position, friend, FriendLost(user, time))
        return news

    def _parcels(self, check_ins: Sequence[CheckIn]) -> dict[int, AreaParcel]:
        times, users, lats, lons, venues, areas = zip(*check_ins, strict=True)
        circles, reached = self._graph.circles, self.state.reached
        circles.load(users)
        places = self._places.locate_all(lats, lons, venues)
        friends = IdLists.of(map(roster_at, map(circles.__getitem__, users), times))
        public = self._visitors.note(places, users, times, friends, reached)
        self.state.reached = max(self.state.reached, max(times))
        horizons = [time - self._lateness_s for time in map(self.state.clock.advance, users, times)]
        columns = times, users, lats, lons, venues, areas, places, public, horizons
        parcels = {}
        for partition, positions in deal_out(range(len(areas)), areas, self._partitions).items():
            own: Any = columns if len(positions) == len(areas) else [[c[i] for i in positions] for c in columns]
            theirs = {user: circles[user] for user in own[1]}
            parcels[partition] = AreaParcel(horizons[-1], reached, own[:6], positions, own[6], own[7], own[8], theirs)
        return parcels
