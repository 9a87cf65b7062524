"""Fitting on real check-ins, and whether the result carries over to people it has not seen."""

from collections import Counter, defaultdict
from math import dist

import numpy as np
import pytest

from whenwhere.forecast.company.ranking import CompanyWeights
from whenwhere.forecast.history import MEETING
from whenwhere.forecast.predictability.curve import PUBLISHED
from whenwhere.forecast.weights import load_weights
from whenwhere.forecast.where.features import PlaceWeights
from whenwhere.forecast.where.ranking import WhereWeights
from whenwhere.offline.evaluation.evaluate import comparison, record
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.friendships import read_friendships
from whenwhere.offline.fitting.examples import Examples
from whenwhere.offline.fitting.fit import fit
from whenwhere.offline.fitting.observer import observe
from whenwhere.offline.fitting.rankings import fit_where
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
    """Each city's examples, each with the person's five most frequent meeting places at the time."""
    examples, made = Examples(), []

    def note(situation):
        city = next((name for name, at in CITIES.items() if dist(at, centre(situation.place)) < 1), "others")
        history = situation.history[::-1]
        frequent = Counter(history["place"][history["flags"] & MEETING > 0].tolist()).most_common(5)
        made.append((situation.user_id, city, [place for place, _ in frequent]))

    observe(*gowalla, EngineSettings(), examples.observe, note)
    last = {user: index for index, (user, _, _) in enumerate(made)}
    followed = [row for index, row in enumerate(made) if index != last[row[0]]]
    cities = defaultdict(list)
    for example, (_, city, frequent) in zip(examples.completed(), followed, strict=True):
        cities[city].append((example, frequent))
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
                example.next_place in example.candidates[np.argsort(example.place_features[:-1] @ -weights)[:5]]
                for example, _ in by_city[city]
            ]
        )

    unseen = accuracy_at_5([example for other in by_city.keys() - {city} for example, _ in by_city[other]])
    assert unseen > accuracy_at_5([example for example, _ in by_city[city]]) - 0.025
    assert unseen > np.mean([example.next_place in frequent for example, frequent in by_city[city]]) + 0.03


def test_the_shipped_weights_are_where_fit_comes_to_rest_on_the_earlier_half(gowalla, tmp_path):
    def distances(weights):
        parts = [
            (one.where.matrix(), one.company.vector(), one.when.log_rates, one.curve.slope)
            for one in (weights, SHIPPED)
        ]
        return np.array([np.linalg.norm(np.subtract(*pair)) for pair in zip(*parts, strict=True)])

    def fitted(start):
        start.save(tmp_path / "start.json")
        return fit(*gowalla, EngineSettings(weights=tmp_path / "start.json"), SHIPPED.fitted_until.timestamp()).weights

    blank = SHIPPED.model_copy(
        update={
            "where": WhereWeights(within_a_day=PlaceWeights(), later=PlaceWeights()),
            "company": CompanyWeights(),
            "when": SHIPPED.when.model_copy(update={"log_rates": [-2] * len(SHIPPED.when.log_rates)}),
            "curve": PUBLISHED,
        }
    )
    assert max(distances(fitted(SHIPPED))) < 0.1
    assert max(distances(fitted(blank)) / distances(blank)) < 0.7


def test_where_hardly_anyone_meets_twice_the_shipped_weights_lead_and_fit_stays_near_them(shared_data):
    data = read(shared_data / "foursquare-nyc-tail")
    accuracy = comparison(record(EngineSettings(), *data), since_s=1)["scores"]["accuracy_at_5"]
    assert max(accuracy, key=lambda name: accuracy[name].value) == "adaptive"
    fitted = fit(*data, EngineSettings())
    assert fitted.weights.where.matrix() == pytest.approx(SHIPPED.where.matrix(), abs=0.4)
    assert fitted.weights.where != SHIPPED.where
    assert "stay near" in fitted.warnings[0]
