"""The check-ins and friendships that are measured. Nothing is read or simulated until it is needed."""

import csv
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from itertools import chain, islice
from pathlib import Path

from benchmarks.tables import Unavailable
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import iso
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.friendships import read_friendships
from whenwhere.offline.simulation.cities import ZONE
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

    def first(self, count: int) -> "Load":
        return replace(self, name=f"{self.name}, first {count:,}", check_ins=lambda: islice(self.check_ins(), count))


class Loads:
    def __init__(self, data: Path, quick: bool) -> None:
        self._data = data
        shrink = 50 if quick else 1
        self.gowalla = self._real("gowalla-1000")
        self.foursquare = self._real("foursquare-nyc-tail")
        self.medium = simulated(100_000 // shrink, hours=48)
        self.large = simulated(1_000_000 // shrink, hours=9)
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
        lambda: chain.from_iterable(world().check_ins(START_S, START_S + hours * 3600)),
    )


def _write_csv(path: Path, header: list[str], rows: Iterable) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(chain([header], rows))


def chunks(items: Iterable, size: int) -> Iterator[list]:
    remaining = iter(items)
    return iter(lambda: list(islice(remaining, size)), [])
