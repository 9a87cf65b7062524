"""What every model must keep. A new model joins by its name in the settings."""

import copy
import json
from dataclasses import replace
from itertools import pairwise
from math import isfinite
from typing import get_args

import msgspec
import numpy as np
import pytest

from tests.support.equality import simulated
from tests.support.situations import forecast_one, meetings_after
from whenwhere.forecast.weights import load_weights
from whenwhere.offline.replay import Replay
from whenwhere.predictor.predictor import make_model
from whenwhere.settings import EngineSettings, ModelSettings

TOP = 7


@pytest.fixture(scope="module", params=get_args(ModelSettings.model_fields["model"].annotation))
def settings(request):
    return EngineSettings(model=request.param, top_places=TOP)


@pytest.fixture(scope="module")
def model(settings):
    return make_model(settings, load_weights(None))


@pytest.fixture(scope="module")
def situations(settings):
    """Those of the most sociable person in a simulated town, as the model is really given them."""
    seen, watched = {}, make_model(settings, load_weights(None))
    forecast = watched.forecast

    def noting(states, situations):
        for situation in situations:
            if not situation.is_revision:
                seen.setdefault(situation.user_id, []).append(situation)
        return forecast(states, situations)

    watched.forecast = noting
    check_ins, friendships = simulated(people=40, days=40)
    replay = Replay(settings, watched)
    replay.befriend(friendships)
    replay.feed(check_ins)
    longest = max(seen.values(), key=len)
    assert len(longest) > 2 * settings.paper_fit_gaps
    return longest


def plain(forecast):
    return [part.tolist() if isinstance(part, np.ndarray) else part for part in forecast._replace(trials=None)]


def test_a_forecast_is_well_formed(model, situations):
    state = {}
    for situation in situations:
        forecast = forecast_one(model, state, situation)
        when, chances = forecast.when, forecast.probabilities.tolist()
        assert situation.at < (when.p10 or when.time) <= when.time <= (when.p90 or when.time)
        assert all(earlier <= later for earlier, later in pairwise([0, *(when.within or ()), 1]))
        assert 0 < len(set(forecast.places)) == len(chances) == len(forecast.reasons) <= TOP
        assert chances == sorted(chances, reverse=True)
        assert 0 <= min(chances) <= sum(chances) <= 1 + 1e-9
        assert {friend for friend, chance in forecast.companions if 0 < chance < 1} == dict(forecast.companions).keys()
        assert dict(forecast.companions).keys() <= situation.companions.keys()


def test_state_survives_saving(model, situations):
    kept, saved = {}, {}
    for situation in situations:
        assert plain(forecast_one(model, kept, situation)) == plain(forecast_one(model, saved, situation))
        saved = json.loads(msgspec.json.encode(saved))


def test_many_at_once_are_forecast_as_one_at_a_time(model, situations):
    turns = [one for made in situations for one in (made, replace(made, is_revision=True, gap_h=None, at=made.at + 9))]
    singly, together, other = {}, {}, {}
    expected = [plain(forecast_one(model, singly, one)) for one in turns]
    found = model.forecast([together, other] * len(turns), [one for one in turns for _ in range(2)])
    assert list(map(plain, found[::2])) == list(map(plain, found[1::2])) == expected
    assert together == other == singly


def test_state_and_time_do_not_depend_on_friends_records(model, situations):
    social, alone = {}, {}
    for situation in situations:
        without = replace(situation, friends=situation.friends._replace(sizes=[0] * len(situation.friends.ids)))
        assert forecast_one(model, social, situation).when == forecast_one(model, alone, without).when
    assert social == alone != {}


def test_asking_again_changes_nothing_and_never_answers_in_the_past(model, situations):
    state = {}
    for situation in situations:
        first, learned = forecast_one(model, state, situation), copy.deepcopy(state)
        assert plain(forecast_one(model, state, replace(situation, is_revision=True, gap_h=None))) == plain(first)
        for now in situation.at + np.array([60, 86_400, 1e8]):
            assert model.remaining(state, situation.at, now).time > now
        assert state == learned


def test_it_leaves_its_input_alone(model, situations):
    situation = situations[-1]
    before = situation.history.tobytes(), copy.deepcopy((situation.friends, situation.companions))
    forecast_one(model, {}, situation)
    assert (situation.history.tobytes(), (situation.friends, situation.companions)) == before


@pytest.mark.parametrize(
    "gaps_h",
    [[24] * 300, [0] * 300, [0, 2000] * 150, np.random.default_rng(0).lognormal(2, 2, 300)],
    ids=["constant", "all at once", "extremes by turns", "heavy-tailed"],
)
def test_state_stays_small_and_finite(model, gaps_h):
    state = {}
    for situation in meetings_after(gaps_h):
        assert isfinite(forecast_one(model, state, situation).when.time)
        assert len(json.dumps(state, allow_nan=False)) < 1000


def test_it_learns_how_often_a_person_meets(model):
    def forecast_gap_h(gap_h):
        state, gaps_h = {}, np.random.default_rng(0).lognormal(np.log(gap_h), 0.2, 60)
        return [forecast_one(model, state, one).when.time - one.at for one in meetings_after(gaps_h)][-1] / 3600

    assert 3 * forecast_gap_h(10) < forecast_gap_h(200)
