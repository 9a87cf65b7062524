"""The first stage: keeps stream time and the friend graph, and deals ordered check-ins out by area."""

from collections.abc import Sequence
from math import inf
from typing import Any

import msgspec

from whenwhere.engine.parcels import AreaParcel, deal_out
from whenwhere.meetings.clock import StreamClock
from whenwhere.meetings.friends import FriendGraph
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.places.scheme import Places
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
        self, settings: EngineSettings, places: Places, read: Reader, state: IntakeState, partitions: int = 1
    ) -> None:
        self.state = state
        self._graph = FriendGraph(read)
        self.circles = self._graph.circles
        self._places = places
        self._lateness_s = settings.lateness_s
        self._partitions = partitions
        self._erased: dict[str, list[str]] = {}

    def befriend(self, changes: list[tuple[Friendship, float, int]]) -> list[int]:
        """See `FriendGraph.update`."""
        return self._graph.update(changes, self.state.reached)

    def erase(self, user: str) -> None:
        self._erased.setdefault(user, []).extend(self._graph.erase(user))
        self.state.clock.forget(user)

    def deal(self, check_ins: Sequence[CheckIn]) -> dict[int, AreaParcel]:
        """Make one round from these check-ins, in the order given, and the erasures since the last."""
        state = self.state
        parcels = self._parcels(check_ins) if check_ins else {}
        horizon = state.clock.time - self._lateness_s
        # A partition without check-ins still hears of erasures, and of time passing, which ends its meetings.
        for partition, told in state.horizons.items():
            if self._erased or horizon > told + QUIET_AREA_TICK_S:
                parcels.setdefault(partition, AreaParcel(horizon))
        for partition, parcel in parcels.items():
            state.horizons[partition] = horizon
            parcel.erased = self._erased if partition == 0 else {user: [] for user in self._erased}
        self._erased = {}
        return parcels

    def flush(self) -> Writes:
        return self._graph.flush() | self._places.venues.flush()

    def _parcels(self, check_ins: Sequence[CheckIn]) -> dict[int, AreaParcel]:
        times, users, lats, lons, venues, areas = zip(*check_ins, strict=True)
        self.circles.load(users)
        self.state.reached = max(self.state.reached, max(times))
        horizons = [time - self._lateness_s for time in map(self.state.clock.advance, users, times)]
        columns = times, users, lats, lons, venues, areas, self._places.pin(lats, lons, venues), horizons
        parcels = {}
        for partition, positions in deal_out(range(len(areas)), areas, self._partitions).items():
            own: Any = columns if len(positions) == len(areas) else [[c[i] for i in positions] for c in columns]
            circles = {user: self.circles[user] for user in own[1]}
            parcels[partition] = AreaParcel(horizons[-1], own[:6], positions, own[6], own[7], circles)
        return parcels
