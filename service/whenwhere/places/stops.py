"""The Voronoi regions of transit stops: a position belongs to its nearest stop."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
lazy from scipy.spatial import KDTree

from whenwhere.places.keys import STOP_TAG, place_key
from whenwhere.places.sphere import chord_m, point


class Stop(NamedTuple):
    id: str
    name: str
    lat: float
    lon: float


class StopRegions:
    def __init__(self, stops: Iterable[Stop], reach_m: float) -> None:
        # Of several stops on one spot the lowest id stands for all, whatever the order of the files.
        self.stops = {
            place_key(stop.lat, stop.lon, STOP_TAG): stop
            for stop in sorted(stops, key=lambda stop: (stop.id, stop.name), reverse=True)
        }
        self._tree = KDTree([point(stop.lat, stop.lon) for stop in self.stops.values()])
        self._keys = np.array([*self.stops, 0])
        self._reach_m = chord_m(reach_m)

    def nearest(self, lats: Sequence[float], lons: Sequence[float]) -> list[int]:
        """The key of the stop nearest to each position, or zero where none is within reach."""
        _, indices = self._tree.query(list(map(point, lats, lons, strict=True)), distance_upper_bound=self._reach_m)
        keys: list[int] = self._keys[indices].tolist()
        return keys
