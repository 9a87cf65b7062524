"""What people do alone: home, work, lunch near work, and errands at their favourite venues."""

from typing import NamedTuple

import numpy as np

from whenwhere.common.arrays import Floats, Ints
from whenwhere.offline.simulation import week
from whenwhere.offline.simulation.cities import Cities, scatter

NO_VENUE = -1


class Visits(NamedTuple):
    """Columns, in no order. A visit home has `NO_VENUE`."""

    seconds: Ints
    """Since the start of the hour."""
    people: Ints
    venues: Ints


class Errands:
    def __init__(self, rng: np.random.Generator, cities: Cities, city_of: Ints) -> None:
        self._cities = cities
        self.lives_in = cities.any_neighbourhood(rng, city_of)
        self.works_in = cities.central_neighbourhood(rng, city_of)
        self.homes = scatter(rng, cities.neighbourhoods[self.lives_in], 600)
        self.workplaces = cities.venue_in(rng, self.works_in)
        self._haunts = cities.haunts(rng, self.lives_in, 8)
        self._activity: Floats = rng.lognormal(0, 0.7, len(city_of)).cumsum()

    def hour(self, rng: np.random.Generator, hour_of_week: int) -> Visits:
        def people(a_week: float, rhythm: Floats) -> Ints:
            count = rng.poisson(a_week * rhythm[hour_of_week] * len(self._activity))
            return np.asarray(self._activity.searchsorted(rng.uniform(0, self._activity[-1], count)))

        at_home, at_work = people(4, week.HOME), people(4, week.WORK)
        at_lunch, out = people(3, week.LUNCH), people(10, week.ERRANDS)
        venues = [
            np.full(len(at_home), NO_VENUE),
            self.workplaces[at_work],
            self._cities.venue_in(rng, self.works_in[at_lunch]),
            self._cities.go_out(rng, self._haunts[out]),
        ]
        everyone = np.concatenate([at_home, at_work, at_lunch, out])
        return Visits(rng.integers(3600, size=len(everyone)), everyone, np.concatenate(venues))
