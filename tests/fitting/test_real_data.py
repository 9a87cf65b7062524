"""Fitting on real check-ins, and whether the result carries over to people it has not seen."""

from collections import Counter, defaultdict
from math import dist

import numpy as np
import pytest

from whenwhere.evaluation.evaluate import comparison, record
from whenwhere.files.check_ins import read_check_ins
from whenwhere.files.friendships import read_friendships
from whenwhere.fitting.fit import fit
from whenwhere.fitting.lessons import Lessons
from whenwhere.fitting.observer import observe
from whenwhere.fitting.rankings import fit_where
from whenwhere.forecast.adaptive.where import WhereWeights
from whenwhere.forecast.adaptive.where_features import PlaceWeights
from whenwhere.forecast.history import MEETING
from whenwhere.forecast.weights import load_weights
from whenwhere.places.keys import centre
from whenwhere.settings import EngineSettings

CITIES = {"Austin": (30.27, -97.74), "San Francisco": (37.6, -122.3)}
SHIPPED = load_weights(None)


def read(folder):
    return read_check_ins(folder / "checkins.csv.gz")[0], read_friendships(folder / "friendships.csv.gz")[0]


@pytest.fixture(scope="module")
def gowalla(shared_data):
    return read(shared_data / "gowalla-1000")


@pytest.fixture(scope="module")
def by_city(gowalla):
    """Each city's lessons, each with the person's five most frequent meeting places at the time."""
    lessons, made = Lessons(), []

    def note(situation):
        city = next((name for name, at in CITIES.items() if dist(at, centre(situation.place)) < 1), "others")
        history = situation.history[::-1]
        frequent = Counter(history["place"][history["flags"] & MEETING > 0].tolist()).most_common(5)
        made.append((situation.user_id, city, [place for place, _ in frequent]))

    observe(*gowalla, EngineSettings(), lessons.observe, note)
    last = {user: index for index, (user, _, _) in enumerate(made)}
    followed = [row for index, row in enumerate(made) if index != last[row[0]]]
    cities = defaultdict(list)
    for lesson, (_, city, frequent) in zip(lessons.completed(), followed, strict=True):
        cities[city].append((lesson, frequent))
    return cities


@pytest.mark.parametrize("city", [*CITIES, "others"])
def test_weights_fitted_without_a_city_rank_well_there(by_city, city):
    def accuracy_at_5(training):
        blank = PlaceWeights.from_vector(np.zeros(len(PlaceWeights.model_fields)))
        # From zero, because the shipped weights have seen every city. One set for all gaps, because the
        # time forecast that would mix the two has seen them too.
        weights = fit_where(training, WhereWeights(within_a_day=blank, later=blank), 1).matrix().mean(axis=0)
        return np.mean(
            [
                lesson.next_place in lesson.candidates[np.argsort(lesson.place_features[:-1] @ -weights)[:5]]
                for lesson, _ in by_city[city]
            ]
        )

    unseen = accuracy_at_5([lesson for other in by_city.keys() - {city} for lesson, _ in by_city[other]])
    assert unseen > accuracy_at_5([lesson for lesson, _ in by_city[city]]) - 0.025
    assert unseen > np.mean([lesson.next_place in frequent for lesson, frequent in by_city[city]]) + 0.03


def test_the_shipped_weights_are_what_fit_makes_of_the_earlier_half(gowalla):
    weights = fit(*gowalla, EngineSettings(), SHIPPED.fitted_until.timestamp()).weights
    assert weights.where.matrix() == pytest.approx(SHIPPED.where.matrix(), abs=0.01)
    assert weights.company.vector() == pytest.approx(SHIPPED.company.vector(), abs=0.01)
    assert weights.when.log_rates == pytest.approx(SHIPPED.when.log_rates, abs=0.05)
    assert weights.curve.slope == pytest.approx(SHIPPED.curve.slope, abs=1e-4)


def test_where_hardly_anyone_meets_twice_the_shipped_weights_lead_and_fit_stays_near_them(shared_data):
    data = read(shared_data / "foursquare-nyc-tail")
    accuracy = comparison(record(EngineSettings(), *data), since_s=1)["scores"]["accuracy_at_5"]
    assert max(accuracy, key=lambda name: accuracy[name].value) == "adaptive"
    fitted = fit(*data, EngineSettings())
    assert fitted.weights.where.matrix() == pytest.approx(SHIPPED.where.matrix(), abs=0.4)
    assert "stay near" in fitted.warnings[0]
