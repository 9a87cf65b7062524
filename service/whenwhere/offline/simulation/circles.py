"""Small groups in which all are friends, and who go out together: at a usual hour, and on a whim."""

import numpy as np

from whenwhere.common.arrays import Floats, Ints
from whenwhere.offline.simulation.cities import Cities
from whenwhere.offline.simulation.routines import Visits

_SEATS = 6
_ATTENDANCE = 0.75
_ARRIVALS_S = 900


class Circles:
    """Splits the people of each neighbourhood into circles of one to six."""

    def __init__(
        self, rng: np.random.Generator, cities: Cities, neighbourhoods: Ints, rhythm: Floats, a_week: float
    ) -> None:
        self._cities, self._rhythm = cities, rhythm
        self._people = neighbourhoods.argsort(kind="stable")
        in_order = neighbourhoods[self._people]
        cuts = rng.integers(1, _SEATS + 1, len(in_order)).cumsum()
        self._firsts = np.union1d(cuts[cuts < len(in_order)], np.flatnonzero(np.diff(in_order, prepend=-1)))
        self._sizes = np.diff(self._firsts, append=len(in_order))
        self._haunts = cities.haunts(rng, in_order[self._firsts], 5)
        self._usual_hour = rng.choice(len(rhythm), len(self._firsts), p=rhythm)
        self._outings_a_week = a_week * rng.gamma(2, 0.5, len(self._firsts))

    def pairs(self) -> Ints:
        """Rows of two friends."""
        seats = np.column_stack(np.triu_indices(_SEATS, 1))
        circles, pairs = np.nonzero(seats[:, 1] < self._sizes[:, None])
        return self._people[self._firsts[circles, None] + seats[pairs]]

    def hour(self, rng: np.random.Generator, hour_of_week: int) -> Visits:
        """The last arrivals fall in the next hour."""
        share = 0.7 * self._rhythm[hour_of_week] + 0.3 * (self._usual_hour == hour_of_week)
        out = np.flatnonzero(rng.random(len(share)) < share * self._outings_a_week)
        venues = self._cities.go_out(rng, self._haunts[out])
        starts = rng.integers(3600, size=len(out))
        coming = (np.arange(_SEATS) < self._sizes[out, None]) & (rng.random((len(out), _SEATS)) < _ATTENDANCE)
        outings, seats = np.nonzero(coming)
        seconds = starts[outings] + rng.integers(_ARRIVALS_S, size=len(outings))
        return Visits(seconds, self._people[self._firsts[out[outings]] + seats], venues[outings])
