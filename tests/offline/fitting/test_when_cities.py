"""Whether time weights carry over to a city that they were not fitted on."""

from collections import defaultdict
from math import dist, log
from statistics import fmean, mode

import pytest

from whenwhere.forecast.weights import load_weights
from whenwhere.forecast.when.hazard import STRETCHES
from whenwhere.forecast.when.model import WhenModel, WhenWeights
from whenwhere.forecast.when.weights import EFFECTS, KNOTS_H, REGRESSORS
from whenwhere.offline.evaluation.rules import GAP_RULES, GapRules
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.friendships import read_friendships
from whenwhere.offline.fitting.observer import observe
from whenwhere.offline.fitting.when import WhenFitter
from whenwhere.places.keys import centre
from whenwhere.settings import EngineSettings

CITIES = {"Austin": (30.27, -97.74), "San Francisco": (37.6, -122.3)}
HALFWAY_S = load_weights(None).fitted_until.timestamp()
# The shipped weights have seen every city, so these fits start from nothing.
BLANK = WhenWeights(
    hours=[1] * 24,
    days=[1] * 7,
    usual=dict.fromkeys(REGRESSORS, 0),
    phi=0,
    theta=0,
    level_variance=0.4,
    level_drift=0.04,
    log_rates=[-2 - stretch / 2 for stretch in range(STRETCHES)],
    effects={name: [0] * len(KNOTS_H) for name in EFFECTS},
)


@pytest.fixture(scope="module")
def situations(shared_data):
    """Each with the city where its person meets most."""
    folder, seen, cities = shared_data / "gowalla-1000", [], defaultdict(list)
    check_ins, friendships = (
        read_check_ins(folder / "checkins.csv.gz"),
        read_friendships(folder / "friendships.csv.gz"),
    )
    observe(check_ins[0], friendships[0], EngineSettings(), seen.append)
    for one in seen:
        near = (name for name, at in CITIES.items() if dist(at, centre(one.place)) < 1)
        cities[one.user_id].append(next(near, "others"))
    homes = {user: mode(names) for user, names in cities.items()}
    return [(homes[one.user_id], one) for one in seen]


@pytest.mark.parametrize("city", [*CITIES, "others"])
def test_weights_fitted_without_a_citys_people_beat_every_naive_rule_there(situations, city):
    fitter = WhenFitter(BLANK)
    for home, situation in situations:
        if home != city and situation.at < HALFWAY_S:
            fitter.observe(situation)
    model, rules = WhenModel(fitter.fit(HALFWAY_S)), GapRules()
    states, pending, errors = defaultdict(dict), {}, defaultdict(list)
    for situation in (situation for home, situation in situations if home == city):
        user = situation.user_id
        for name, gap_h in pending.get(user, {}).items():
            errors[name].append(abs(log(gap_h / situation.gap_h)))
        gap_h = (model.forecast(states[user], situation).time - situation.at) / 3600
        forecasts = rules.forecast(situation) | {"adaptive": gap_h}
        pending[user] = forecasts if situation.at >= HALFWAY_S else {}
    means = {name: fmean(values) for name, values in errors.items()}
    print(f"{city}, {len(errors['adaptive'])} forecasts:", *(f"{name} {mean:.3f};" for name, mean in means.items()))
    assert means["adaptive"] < min(means[rule] for rule in GAP_RULES)
