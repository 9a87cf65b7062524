"""Where things are: equal cities on a grid, each of neighbourhoods with venues."""

from zoneinfo import ZoneInfo

import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Floats, Ints

ZONE = ZoneInfo("America/Chicago")
MAX_CITIES = 800
"""The grid runs north and east from Austin, and this many stay in one time zone."""

_FIRST_CITY = (30.27, -97.74)
_CITY_STEP_DEGREES = 0.4
_CITIES_A_COLUMN = 36
_VENUES_A_NEIGHBOURHOOD = 20
_PEOPLE_A_NEIGHBOURHOOD = 80
_METRES_A_DEGREE = 111_195


def scatter(rng: np.random.Generator, positions: Floats, spread_m: float | Floats) -> Floats:
    """Move each (lat, lon) row by a Gaussian step."""
    steps = rng.normal(size=positions.shape) * spread_m / _METRES_A_DEGREE
    steps[:, 1] /= np.cos(np.radians(positions[:, 0]))
    return positions + steps


class Cities:
    """Neighbourhoods are numbered city by city from the centre outwards, and venues by neighbourhood."""

    def __init__(self, rng: np.random.Generator, count: int, people_each: int) -> None:
        self._each = max(4, people_each // _PEOPLE_A_NEIGHBOURHOOD)
        city, rank = np.divmod(np.arange(count * self._each), self._each)
        column, row = np.divmod(city, _CITIES_A_COLUMN)
        centres = _FIRST_CITY + _CITY_STEP_DEGREES * np.column_stack([row, column])
        self.neighbourhoods = scatter(rng, centres, 650 * np.sqrt(rank)[:, None])
        self.venues = scatter(rng, self.neighbourhoods.repeat(_VENUES_A_NEIGHBOURHOOD, axis=0), 400)

    def any_neighbourhood(self, rng: np.random.Generator, cities: Ints) -> Ints:
        return cities * self._each + rng.integers(self._each, size=cities.shape)

    def central_neighbourhood(self, rng: np.random.Generator, cities: Ints) -> Ints:
        return cities * self._each + ranked(rng, self._each, cities.shape)

    def venue_in(self, rng: np.random.Generator, neighbourhoods: Ints) -> Ints:
        rank = ranked(rng, _VENUES_A_NEIGHBOURHOOD, neighbourhoods.shape)
        return neighbourhoods * _VENUES_A_NEIGHBOURHOOD + rank

    def popular_venue(self, rng: np.random.Generator, cities: Ints) -> Ints:
        return self.venue_in(rng, self.central_neighbourhood(rng, cities))

    def haunts(self, rng: np.random.Generator, neighbourhoods: Ints, count: int) -> NDArray[np.int32]:
        """A row of favourite venues for each neighbourhood given: every other one is local."""
        haunts = np.empty((len(neighbourhoods), count), np.int32)
        for i in range(count):
            local = i % 2 == 0
            cities = neighbourhoods // self._each
            haunts[:, i] = self.venue_in(rng, neighbourhoods) if local else self.popular_venue(rng, cities)
        return haunts

    def go_out(self, rng: np.random.Generator, haunts: NDArray[np.int32]) -> Ints:
        """For each row of haunts, mostly one of them, and now and then a popular venue in the same city."""
        usual = haunts[np.arange(len(haunts)), ranked(rng, haunts.shape[1], (len(haunts),))].astype(np.int64)
        other = self.popular_venue(rng, usual // _VENUES_A_NEIGHBOURHOOD // self._each)
        return np.where(rng.random(len(haunts)) < 0.2, other, usual)


def ranked(rng: np.random.Generator, count: int, shape: tuple[int, ...]) -> Ints:
    """Ranks below `count`, each about as likely as 1 / (rank + 1), as Zipf's law has it."""
    return ((count + 1) ** rng.random(shape)).astype(np.int64) - 1
