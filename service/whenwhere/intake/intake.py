"""Keeps stream time, friendships and places, and cuts ordered check-ins into batches, by area."""

from collections.abc import Mapping, Sequence
from math import inf, nextafter

import msgspec
import numpy as np

from whenwhere.common.table import Reader, Writes
from whenwhere.intake.clock import StreamClock
from whenwhere.intake.endings import Ending, Endings
from whenwhere.intake.epochs import Epoch
from whenwhere.intake.friend_graph import FriendGraph, SentFriendship
from whenwhere.intake.phones import Phones
from whenwhere.intake.sighter import Sighter
from whenwhere.messages.batches import EVENTS_PER_CHECK_IN, Batch, Erased, Event, FriendLost, Moment, by_area
from whenwhere.messages.inputs import CheckIn
from whenwhere.places.names import Names
from whenwhere.places.scheme import Places
from whenwhere.places.visitors import Visitors
from whenwhere.settings import EngineSettings

QUIET_AREA_TICK_S = 60
_RECENT_S = 86_400
_HISTORY_TICK_S = 600
_ROUTINES_LAST_S = 60 * 86_400
_CLOCK_TICK_S = 60
_BEFORE_ALL = -1


class IntakeState(msgspec.Struct):
    clock: StreamClock = msgspec.field(default_factory=StreamClock)
    reached: float = -inf
    """The time of the latest check-in, whoever's it was."""
    watermarks: dict[int, float] = msgspec.field(default_factory=lambda: {0: -inf})
    """The one last sent to each detector shard that is in use."""
    least_watermark: float = -inf
    """Raised where stream time cannot move: with only two people, or on a quiet stream."""
    lateness_s: float = 0.0
    """As it was set for the last batch."""
    epoch: Epoch = msgspec.field(default_factory=Epoch)

    def late_or_passed(self) -> float:
        """A check-in from before this might miss a meeting that has ended, or come after its person's next."""
        return max(*self.watermarks.values(), self.clock.second - self.lateness_s)


class Intake:
    def __init__(
        self,
        settings: EngineSettings,
        places: Places,
        read: Reader,
        state: IntakeState,
        endings: Endings,
        phones: Phones,
        shards: int = 1,
    ) -> None:
        self.state = state
        self.graph = FriendGraph(read)
        self.visitors = Visitors(read, settings.min_visitors)
        self.names = Names(read)
        self.vague = 0
        """How many records of the last batch were too vague to use."""
        self._sighter = Sighter(phones, places, self.graph.lists, self.visitors, self.names)
        self._phones = phones
        self._endings = endings
        self._places = places
        self._settings = settings
        self._ends_before = self._told_ends_before = -inf
        self.moment = Moment(state.epoch.number, state.reached)
        """As of the last batch."""
        self._now = self._told_now = -inf
        self._shards = shards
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
        for user, friends in self.graph.erase(places).items():
            self._erased.setdefault(user, []).extend(friends)
            self._places.venues.forget(deserted := self.visitors.erase(user, places[user], self.state.reached))
            self.names.forget(deserted)
            self.state.clock.forget(user)
        self._endings.erase(places)
        self._phones.erase(places)

    def note_quiet(self, now: float, quiet_s: float) -> None:
        """Nothing is waiting, and nothing old has come for so long. Meetings end although stream time stands still.

        A stream that was lately live is now at the clock's time. History, which may go on, ages from where it stopped.
        """
        second = self.state.clock.second
        if self.state.reached > now - _ROUTINES_LAST_S:
            self._now = now
        if second > now - _RECENT_S:
            self._ends_before = now - self._settings.lateness_s
        elif quiet_s >= _HISTORY_TICK_S:
            self._ends_before = second + quiet_s - self._settings.lateness_s

    def has_news(self, now: float) -> bool:
        """Whether there would be a batch although nothing has come in."""
        return self._may_end_meetings() or self._now > self._told_now + _CLOCK_TICK_S or self._has_untold_endings(now)

    def next_batch(self, check_ins: Sequence[CheckIn], now: float = -inf) -> dict[int, Batch]:
        """By detector shard: these check-ins, in the order given, and all else that came since the last.

        `now` is the clock's time, if no more check-ins are waiting.
        """
        state, times = self.state, [one.time for one in check_ins]
        state.lateness_s, self.vague = self._settings.lateness_s, 0
        events = self._events(times, now)
        parts = self._check_in(check_ins, times) if check_ins else {}
        if is_tick := not check_ins and self._may_end_meetings():
            self._told_ends_before = self._ends_before
            # Or a check-in sent again would start an ended meeting anew.
            passed = min(self._ends_before, nextafter(state.clock.second, inf))
            state.least_watermark = max(state.least_watermark, passed)
        if state.clock.time == -inf:
            state.least_watermark = max(state.least_watermark, state.clock.second - state.lateness_s)
        watermark = max(state.clock.time - state.lateness_s, state.least_watermark)
        clock = self._now if not check_ins and self._now > self._told_now + _CLOCK_TICK_S else -inf
        self.moment, self._now, self._told_now = (
            Moment(state.epoch.number, state.reached, clock),
            -inf,
            max(clock, self._told_now),
        )
        if events or clock > -inf or (check_ins and not parts):
            parts.setdefault(0, Batch(watermark=watermark)).events = events
        # A shard without check-ins still hears of erasures, and of time passing, which ends its meetings.
        for shard, told in state.watermarks.items():
            if self._erased or is_tick or watermark > told + QUIET_AREA_TICK_S:
                parts.setdefault(shard, Batch(watermark=watermark))
        for shard, part in parts.items():
            state.watermarks[shard] = part.watermark = watermark
            part.erased, part.ends_before = list(self._erased), self._ends_before if is_tick else -inf
        self._erased, self._ended = {}, []
        if check_ins:
            self._ends_before = self._told_ends_before = -inf
        return parts

    def flush(self) -> Writes:
        tables = self.graph, self._places.venues, self.visitors, self.names, self._endings, self._phones
        return {name: values for table in tables for name, values in table.flush().items()}

    def _may_end_meetings(self) -> bool:
        told, rules = self._told_ends_before, self._settings
        return told <= self.state.clock.second + rules.presence_s and self._ends_before > told + rules.half_life_s / 30

    def _has_untold_endings(self, now: float) -> bool:
        return self.state.reached > -inf and self._endings.any_untold(now)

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
        elif self._has_untold_endings(now):
            endings += [(_BEFORE_ALL, ending) for ending in self._endings.foretell(now)]
        for order, end in endings:
            events.append(
                Event(order, end.user_id, FriendLost(end.friend_id, end.time), end.time if order > 0 else reached)
            )
            events.append(
                Event(order, end.friend_id, FriendLost(end.user_id, end.time), end.time if order > 0 else reached)
            )
        return events

    def _check_in(self, check_ins: Sequence[CheckIn], times: list[float]) -> dict[int, Batch]:
        state, reached, users = self.state, self.state.reached, [one.user_id for one in check_ins]
        stream_times = np.fromiter(map(state.clock.advance, users, times, strict=True), float, len(times))
        watermarks = np.maximum(stream_times - state.lateness_s, state.least_watermark)
        sightings, self.vague = self._sighter.sight(check_ins, times, watermarks, reached, state.epoch)
        state.reached = max(reached, max(times))
        return {
            shard: Batch(watermark=watermarks[-1].item(), sightings=part)
            for shard, part in by_area(sightings, self._shards).items()
        }
