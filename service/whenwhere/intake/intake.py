"""Keeps stream time, friendships and places, and cuts ordered check-ins into batches, by area."""

from collections.abc import Mapping, Sequence
from math import inf

import msgspec
import numpy as np

from whenwhere.common.table import Reader, Writes
from whenwhere.intake.clock import StreamClock
from whenwhere.intake.endings import Ending, Endings
from whenwhere.intake.friend_graph import FriendGraph, SentFriendship
from whenwhere.messages.batches import EVENTS_PER_CHECK_IN, Batch, CheckIns, Erased, Event, FriendLost, by_partition
from whenwhere.messages.friend_lists import FriendList, JoinedLists
from whenwhere.messages.inputs import CheckIn
from whenwhere.places.scheme import Places
from whenwhere.places.visitors import Visitors
from whenwhere.settings import EngineSettings

QUIET_AREA_TICK_S = 60
_BEFORE_ALL = -1


class IntakeState(msgspec.Struct):
    clock: StreamClock = msgspec.field(default_factory=StreamClock)
    reached: float = -inf
    """The time of the latest check-in, whoever's it was."""
    watermarks: dict[int, float] = msgspec.field(default_factory=lambda: {0: -inf})
    """The one last sent to each detector partition that is in use."""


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
        self.graph = FriendGraph(read)
        self.visitors = Visitors(read, settings.min_visitors)
        self._endings = endings
        self._places = places
        self._lateness_s = settings.lateness_s
        self._partitions = partitions
        self._erased: dict[str, list[str]] = {}
        self._ended: list[Ending] = []

    def befriend(self, changes: list[SentFriendship]) -> list[int]:
        """See `FriendGraph.update`."""
        reached = self.state.reached
        ends = (change.friendship for change in changes if not change.friendship.active)
        ended = [Ending(reached if end.time is None else end.time, end.user_id, end.friend_id) for end in ends]
        self._endings.add([ending for ending in ended if ending.time > reached])
        self._ended += [ending for ending in ended if -inf < ending.time <= reached]
        return self.graph.update(changes, reached)

    def erase(self, places: Mapping[str, list[int]]) -> None:
        """Erase people, given the places of all their check-ins in earlier batches."""
        for user, own in places.items():
            self._erased.setdefault(user, []).extend(self.graph.erase(user))
            self._places.venues.forget(self.visitors.erase(user, own, self.state.reached))
            self.state.clock.forget(user)
        self._endings.erase(places)

    def has_news(self, now: float) -> bool:
        """Whether there would be a batch although nothing has come in."""
        return self.state.reached > -inf and self._endings.any_untold(now)

    def next_batch(self, check_ins: Sequence[CheckIn], now: float = -inf) -> dict[int, Batch]:
        """By detector partition: these check-ins, in the order given, and all else that came since the last.

        `now` is the clock's time, if no more check-ins are waiting.
        """
        state, columns = self.state, CheckIns.of(check_ins)
        events = self._events(columns.time, now)
        parts = self._check_in(columns) if columns else {}
        watermark = state.clock.time - self._lateness_s
        if events:
            parts.setdefault(0, Batch(watermark=watermark)).events = events
        # A partition without check-ins still hears of erasures, and of time passing, which ends its meetings.
        for partition, told in state.watermarks.items():
            if self._erased or watermark > told + QUIET_AREA_TICK_S:
                parts.setdefault(partition, Batch(watermark=watermark))
        for partition, part in parts.items():
            state.watermarks[partition], part.erased = watermark, list(self._erased)
        self._erased, self._ended = {}, []
        return parts

    def flush(self) -> Writes:
        return self.graph.flush() | self._places.venues.flush() | self.visitors.flush() | self._endings.flush()

    def _events(self, times: Sequence[float], now: float) -> list[Event]:
        reached = self.state.reached
        now, events = max(now, reached), list[Event]()
        for user, friends in self._erased.items():
            events.append(Event(_BEFORE_ALL, user, Erased()))
            events += [Event(_BEFORE_ALL, friend, FriendLost(user, now, erased=True)) for friend in friends]
        endings = [(_BEFORE_ALL, ending._replace(time=now)) for ending in self._ended]
        if times:
            latest = np.maximum.accumulate(times)
            # Before the first check-in there is no prediction to revise.
            due = [end for end in self._endings.reach(latest[-1]) if reached > -inf or end.time > times[0]]
            orders = latest.searchsorted([ending.time for ending in due]) * EVENTS_PER_CHECK_IN - 1
            endings += zip(orders.tolist(), due, strict=True)
        elif self.has_news(now):
            endings += [(_BEFORE_ALL, ending) for ending in self._endings.foretell(now)]
        for order, end in endings:
            events.append(Event(order, end.user_id, FriendLost(end.friend_id, end.time)))
            events.append(Event(order, end.friend_id, FriendLost(end.user_id, end.time)))
        return events

    def _check_in(self, check_ins: CheckIns) -> dict[int, Batch]:
        state, reached, users, times = self.state, self.state.reached, check_ins.user_id, check_ins.time
        self.graph.lists.load(users)
        lists = {user: FriendList.decoded(self.graph.lists[user]) for user in dict.fromkeys(users)}
        check_ins.place = self._places.locate_all(check_ins.lat, check_ins.lon, check_ins.venue_id)
        check_ins.public = self.visitors.note(check_ins.place, users, times, JoinedLists.of(lists, users), reached)
        check_ins.watermark = [time - self._lateness_s for time in map(state.clock.advance, users, times)]
        state.reached = max(reached, max(times))
        parts = {}
        for partition, indices in by_partition(range(len(users)), check_ins.area, self._partitions).items():
            part = Batch(watermark=check_ins.watermark[-1], reached=reached, check_ins=check_ins, friend_lists=lists)
            if len(indices) < len(users):
                part.check_ins = check_ins.take(indices)
                part.friend_lists = {user: lists[user] for user in part.check_ins.user_id}
            parts[partition] = part
        return parts
