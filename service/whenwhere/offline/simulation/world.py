"""A whole simulated population, as friendships and check-ins."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import repeat

import numpy as np

from whenwhere.common.arrays import Floats, Ints
from whenwhere.messages.inputs import CHECK_IN, CheckIn, Friendship
from whenwhere.offline.simulation import week
from whenwhere.offline.simulation.circles import Circles
from whenwhere.offline.simulation.cities import MAX_CITIES, Cities, scatter
from whenwhere.offline.simulation.itineraries import Halt, hour_of_week, itinerary
from whenwhere.offline.simulation.routines import NO_VENUE, Errands, Visits
from whenwhere.offline.simulation.venue_names import name_and_category

CHUNK = 20_000
"""About the most messages that are yielded at once."""

_CITY_PEOPLE = 20_000
_GPS_ERROR_M = 10


class World:
    """People "0", "1", ... check in about three times a day. The same arguments give the same messages.

    Cities hold up to 20,000 people unless `cities` says how many there are; with `areas`, each check-in names
    its city. `sociability` multiplies how often friends go out together. With `venue_names`, venues have invented
    names and categories.

    >>> world = World(people=200)
    >>> next(world.friendships())[0].time is None
    True
    >>> len([check_in for chunk in world.check_ins(1.7e9, 1.7e9 + 86_400) for check_in in chunk]) > 400
    True
    """

    def __init__(
        self,
        people: int,
        cities: int | None = None,
        areas: bool = False,
        sociability: float = 1,
        seed: int = 0,
        venue_names: bool = False,
    ) -> None:
        count = -(-people // _CITY_PEOPLE) if cities is None else cities
        if not 1 <= count <= min(people, MAX_CITIES):
            raise ValueError(f"a world has 1 to {MAX_CITIES} cities, with at least one person in each")
        rng = np.random.default_rng(seed)
        self._seed, self._venue_names = seed, venue_names
        self._city_of = np.arange(people) * count // people
        self._areas = [f"city-{city}" if areas else "" for city in range(count)]
        self._cities = Cities(rng, count, people // count)
        self._routines = Errands(rng, self._cities, self._city_of)
        self._circles = [
            Circles(rng, self._cities, self._routines.works_in, week.LUNCH, 0.3 * sociability),
            Circles(rng, self._cities, self._routines.lives_in, week.EVENING, 0.5 * sociability),
        ]

    def friendships(self) -> Iterator[list[Friendship]]:
        """Each pair once, without a time."""
        people = len(self._city_of)
        sources = [self._acquaintances, *(circles.pairs for circles in self._circles)]
        keys = np.concatenate([np.sort(pairs(), axis=1) @ [people, 1] for pairs in sources])
        keys.sort()
        keys = keys[(np.diff(keys, prepend=-1) > 0) & (keys // people != keys % people)]
        for start in range(0, len(keys), CHUNK):
            chunk = keys[start : start + CHUNK].tolist()
            yield [Friendship(str(key // people), str(key % people)) for key in chunk]

    def check_ins(self, start_s: float, end_s: float) -> Iterator[list[CheckIn]]:
        """Those with start_s ≤ time < end_s, sorted. Adjoining spans add up to the whole."""
        waiting = np.empty((0, 5))
        for hour in range(int(start_s // 3600) - 1, int(end_s // 3600) + 1):
            rows = np.concatenate([waiting, self._hour(hour)])
            times = rows[:, 0]
            waiting = rows[times >= (hour + 1) * 3600]
            due = (times >= start_s) & (times < min(end_s, (hour + 1) * 3600))
            parts = int(due.sum()) // CHUNK + 1
            part_of = (times - hour * 3600) * parts // 3600
            for part in np.unique(part_of[due]):
                chunk = rows[due & (part_of == part)]
                yield sorted(self._messages(chunk[chunk[:, 0].argsort()]))

    def itineraries(self, start_s: float, end_s: float) -> list[list[Halt]]:
        """For phones: everyone's halts, with the same outings as in `check_ins` and a working day at the office."""
        rng, plans = np.random.default_rng([self._seed, 4]), defaultdict[int, list[Halt]](list)
        for hour in range(int(start_s // 3600) + 1, int(end_s // 3600) - 4):
            visits = self._visits(np.random.default_rng([self._seed, 2, hour]), hour)
            for seconds, person, venue in np.column_stack(visits)[visits.venues != NO_VENUE].tolist():
                at_work = venue == self._routines.workplaces[person] and hour_of_week(hour) % 24 < 12
                arrival, lasts_s = hour * 3600 + seconds, 8 * 3600 if at_work else 1800 + rng.exponential(3600)
                plans[person].append(Halt(arrival, min(arrival + lasts_s, end_s), *self._cities.venues[venue].tolist()))
        homes = self._routines.homes.tolist()
        return [itinerary(Halt(start_s, end_s, *home), plans[person]) for person, home in enumerate(homes)]

    def _visits(self, rng: np.random.Generator, hour: int) -> Visits:
        sources: list[Errands | Circles] = [self._routines, *self._circles]
        visits = [source.hour(rng, hour_of_week(hour)) for source in sources]
        return Visits(*map(np.concatenate, zip(*visits, strict=True)))

    def _acquaintances(self) -> Ints:
        """Friends outside the circles. Popularity has a heavy tail; nine in ten live in the same city."""
        rng, people = np.random.default_rng([self._seed, 1]), len(self._city_of)
        popularity = np.concatenate([[0], np.minimum(rng.pareto(1.5, people), 2000).cumsum()])
        borders = popularity[self._city_of.searchsorted(np.arange(len(self._areas) + 1))]
        one = popularity.searchsorted(np.sort(rng.random(people * 5 // 2)) * popularity[-1], "right") - 1
        cities = np.where(rng.random(len(one)) < 0.9, self._city_of[one], rng.integers(len(self._areas), size=len(one)))
        other = popularity.searchsorted(rng.uniform(borders[cities], borders[cities + 1]), "right") - 1
        return np.column_stack([one, other])

    def _hour(self, hour: int) -> Floats:
        """Rows of time, person, venue, lat and lon for what begins in this hour since the epoch."""
        rng = np.random.default_rng([self._seed, 2, hour])
        seconds, people, venues = self._visits(rng, hour)
        at_home = (venues == NO_VENUE)[:, None]
        positions = np.where(at_home, self._routines.homes[people], self._cities.venues[venues])
        fixes = scatter(rng, positions, _GPS_ERROR_M).round(6)
        return np.column_stack([hour * 3600 + seconds, people, venues, fixes])

    def _messages(self, rows: Floats) -> Iterator[CheckIn]:
        people, venues = rows[:, 1:3].T.astype(np.int64)
        named = zip(*map(name_and_category, venues.tolist()), strict=True) if self._venue_names else ()
        return map(
            CheckIn,
            rows[:, 0].tolist(),
            map(str, people.tolist()),
            rows[:, 3].tolist(),
            rows[:, 4].tolist(),
            ["" if venue == NO_VENUE else f"v{venue}" for venue in venues.tolist()],
            [self._areas[city] for city in self._city_of[people].tolist()],
            [CHECK_IN if venue == NO_VENUE else "" for venue in venues.tolist()],
            repeat(0.0),
            *named,
        )
