"""Whose predictions would be revised if they turned up in another city, or when their time comes."""

from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import compress
from math import inf

import msgspec
import numpy as np
from sortedcontainers import SortedList

from whenwhere.common.arrays import Flags, Ints
from whenwhere.common.compiling import kernel
from whenwhere.forecast.history import RECORD
from whenwhere.messages.batches import Event
from whenwhere.places.keys import CITY_KM, centre, map_around, offset_km, place_key

WATCH_TABLE = "watch"
WATCHED_S = 170 * 86_400
"""After their last meeting."""
_JOURNEY_KM = 500
_OVERDUE_S = 2 * 3600


class Watch(msgspec.Struct, array_like=True, frozen=True, gc=False):
    city: int
    """Where they were for their prediction, to a tenth of a degree."""
    as_of: float
    until: float
    due: float = inf
    moves: int = 0
    """Since their last meeting."""

    @property
    def alarm(self) -> float:
        return min(self.due, self.until)

    def is_left_by(self, place: int, time: int) -> bool:
        """After a trip and back it takes a long journey, or someone on the road would be revised every few hours."""
        return time > self.as_of and bool(_is_far(self.city, place, CITY_KM if self.moves < 2 else _JOURNEY_KM))


_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.Decoder(Watch).decode


class Watchlist:
    def __init__(self, stored: Mapping[bytes, bytes] | None = None) -> None:
        self.watches = {user.decode(): _decode(watch) for user, watch in (stored or {}).items()}
        self._alarms = SortedList((watch.alarm, user) for user, watch in self.watches.items())
        self._changed: set[str] = set()
        self.first: float = self._first()
        """No alarm rings before this."""

    def watch(self, user: str, place: int, as_of: float, met_at: float, due: float, moves: int = 0) -> None:
        self.drop(user)
        self.watches[user] = watch = Watch(_city_of(place), as_of, met_at + WATCHED_S, due, moves)
        self._alarms.add((alarm := watch.alarm, user))
        self._changed.add(user)
        self.first = min(self.first, alarm)

    def drop(self, user: str) -> None:
        if watch := self.watches.pop(user, None):
            self._alarms.remove((watch.alarm, user))
            self._changed.add(user)

    def ringing(self, reached: float) -> Iterator[tuple[str, Watch]]:
        """In order. The caller must watch each anew, or drop it."""
        while self._alarms and (first := self._alarms[0])[0] <= reached:
            yield first[1], self.watches[first[1]]
        self.first = self._first()

    def due_by(self, reached: float, now: float = -inf) -> list[str]:
        """Also those that the clock has only just passed. Older ones wait, since history may go on."""
        alarms = *self._alarms.irange(None, (reached, "\U0010ffff")), *self._alarms.irange((now - _OVERDUE_S,), (now,))
        return [user for alarm, user in dict.fromkeys(alarms) if self.watches[user].due == alarm]

    def elsewhere(self, visits: list[Event]) -> set[str]:
        """Those whom any of these check-ins shows to be in another city than for their prediction."""
        watches = [self.watches.get(one.user_id) for one in visits] if self.watches else []
        visits, cities = list(compress(visits, watches)), np.array([one.city for one in watches if one], np.int64)
        places = np.frombuffer(b"".join([one.what for one in visits]), RECORD)["place"].copy()  # type: ignore[misc]
        return {one.user_id for one in compress(visits, _are_far(cities, places).tolist())}

    def flush(self) -> dict[str, bytes]:
        changed, self._changed, watches = self._changed, set(), self.watches
        return {user: _encode(watches[user]) if user in watches else b"" for user in changed}

    def _first(self) -> float:
        return float(self._alarms[0][0]) if self._alarms else inf


@lru_cache(maxsize=1 << 14)
def _city_of(place: int) -> int:
    lat, lon = centre(place)
    return place_key(round(lat, 1), round(lon, 1))


@kernel
def _is_far(city: int, place: int, km: int) -> bool:
    north_km, east_km = offset_km(map_around(city), place)
    return bool(north_km**2 + east_km**2 > km**2)


@kernel
def _are_far(cities: Ints, places: Ints) -> Flags:
    far = np.empty(len(cities), np.bool_)
    for i in range(len(cities)):
        far[i] = _is_far(cities[i], places[i], CITY_KM)
    return far
