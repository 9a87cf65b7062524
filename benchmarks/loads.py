"""The check-ins and friendships that are measured. Nothing is read or simulated until it is needed."""

import csv
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import chain, islice, starmap
from pathlib import Path

import numpy as np

from benchmarks.tables import Unavailable
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import iso
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.friendships import read_friendships
from whenwhere.offline.simulation.cities import ZONE
from whenwhere.offline.simulation.itineraries import Halt
from whenwhere.offline.simulation.phones import Handset, uploads
from whenwhere.offline.simulation.world import World

START_S = datetime(2024, 1, 9, 11, tzinfo=ZONE).timestamp()
"""A Tuesday, before lunch."""
BRIGHTKITE_PEOPLE = 58_228


@dataclass(frozen=True)
class Load:
    name: str
    friendships: Callable[[], Iterable[Friendship]]
    check_ins: Callable[[], Iterable[CheckIn]]

    def write(self, folder: Path) -> list[str | Path]:
        """Writes CSV files, and returns the arguments that name them to a command."""
        check_ins, friends = folder / "checkins.csv", folder / "friendships.csv"
        rows = ((one.user_id, iso(one.time), one.lat, one.lon, one.venue_id) for one in self.check_ins())
        _write_csv(check_ins, ["user_id", "time", "lat", "lon", "venue_id"], rows)
        _write_csv(friends, ["user_id", "friend_id"], (pair[:2] for pair in self.friendships()))
        return [check_ins, "--friends", friends]

    def first(self, count: int) -> Load:
        return replace(self, name=f"{self.name}, first {count:,}", check_ins=lambda: islice(self.check_ins(), count))


class Loads:
    def __init__(self, data: Path, quick: bool) -> None:
        self._data = data
        shrink = 50 if quick else 1
        self.gowalla = self._real("gowalla-1000")
        self.foursquare = self._real("foursquare-nyc-tail")
        self.studentlife = self._real("studentlife")
        self.large = simulated(1_000_000 // shrink, hours=9)
        self.phones = phones(100_000 // shrink)
        self.stadiums = stadium(2000 // shrink), stadium(20_000 // shrink)
        self.tenth_of_large = simulated(100_000 // shrink, hours=9)
        self.long = simulated(200 if quick else 1500, hours=300 * 24)
        self.tenth_of_long = simulated(200 if quick else 1500, hours=30 * 24)
        self.brightkite = self._with_brightkite(simulated(BRIGHTKITE_PEOPLE, hours=2 if quick else 36, seed=7))

    def file(self, name: str) -> Path:
        if not (path := self._data / name).exists():
            raise Unavailable(f"there is no {name} among the real data sets; set TEST_DATA to their folder")
        return path

    def _real(self, name: str) -> Load:
        return Load(
            name,
            lambda: read_friendships(self.file(f"{name}/friendships.csv.gz"))[0],
            lambda: read_check_ins(self.file(f"{name}/checkins.csv.gz"))[0],
        )

    def _with_brightkite(self, load: Load) -> Load:
        def friendships() -> Iterator[Friendship]:
            both_ways = read_friendships(self.file("formats/loc-brightkite_edges.txt.gz"))[0]
            return chain(load.friendships(), (pair for pair in both_ways if pair[0] < pair[1]))

        return replace(load, name=f"{load.name}, plus the Brightkite graph", friendships=friendships)


def simulated(people: int, hours: float, **options: float) -> Load:
    """`options` go to `World`."""
    world = cache(lambda: World(people, **options))
    span = f"{hours / 24:g} days" if hours > 48 else f"{hours:g} h"
    details = "".join(f", {name}={value}" for name, value in options.items())
    return Load(
        f"simulated {people:,} people, {span}{details}",
        lambda: chain.from_iterable(world().friendships()),
        cache(lambda: list(chain.from_iterable(world().check_ins(START_S, START_S + hours * 3600)))),
    )


def phones(people: int, minutes: int = 60) -> Load:
    """Their fixes over lunch, one every five minutes."""
    world, start_s = cache(lambda: World(people)), START_S + 1800

    @cache
    def fixes() -> list[CheckIn]:
        end_s = start_s + 60 * minutes
        days = world().itineraries(START_S - 4 * 3600, START_S + 8 * 3600)
        sent = uploads([_around(halts, start_s, end_s) for halts in days], Handset(late=0))
        return [fix for fix in sent if start_s <= fix.time < end_s]

    return Load(
        f"simulated {people:,} phones, {minutes} min", lambda: chain.from_iterable(world().friendships()), fixes
    )


def stadium(people: int, friends_each: int = 20) -> Load:
    """Everyone checks in within an hour and 80 m, with friends all over the crowd, which makes one vast meeting."""
    rng = np.random.default_rng(0)
    pairs = rng.integers(people, size=(people * friends_each // 2, 2)).astype(str).tolist()
    times, (lats, lons) = np.sort(rng.uniform(0, 3600, people)).round() + START_S, rng.uniform(0, 5e-4, (2, people))
    rows = zip(times.tolist(), map(str, range(people)), (lats + 30.28).tolist(), (lons - 97.73).tolist(), strict=True)
    check_ins = [CheckIn(*row, "stadium") for row in rows]
    return Load(f"a simulated stadium of {people:,}", lambda: starmap(Friendship, pairs), lambda: check_ins)


def _around(halts: list[Halt], start_s: float, end_s: float) -> list[Halt]:
    """Those from the last to begin before the span to the first to end after it, cut short near it."""
    first = max(i for i, halt in enumerate(halts) if halt.arrival <= start_s)
    kept = halts[first : min(i for i, halt in enumerate(halts) if halt.departure >= end_s) + 1]
    kept[0] = kept[0]._replace(arrival=min(start_s, kept[0].departure))
    kept[-1] = kept[-1]._replace(departure=max(end_s, kept[-1].arrival))
    return kept


def _write_csv(path: Path, header: list[str], rows: Iterable) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(chain([header], rows))


def chunks(items: Iterable, size: int) -> Iterator[list]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])
