import numpy as np
import pytest

from tests.support.situations import MONDAY_S, meetings_at
from whenwhere.forecast.weights import load_weights
from whenwhere.forecast.when.model import WhenModel
from whenwhere.offline.fitting.when import WhenFitter

DAY_S = 86_400
PRIOR = load_weights(None).when


def simulated(people, days, mean_gap_days):
    """People who meet at random, at any hour. Returns their situations in order, and the end of the data."""
    rng, situations = np.random.default_rng(0), []
    for user in range(people):
        times = np.sort(rng.uniform(0, days, rng.poisson(days / mean_gap_days)))
        for situation in meetings_at(MONDAY_S + times * DAY_S):
            situation.user_id = str(user)
            situations.append(situation)
    return sorted(situations, key=lambda situation: situation.at), MONDAY_S + days * DAY_S


def fitted(situations, end_s, prior=PRIOR):
    fitter = WhenFitter(prior)
    for situation in situations:
        fitter.observe(situation)
    return fitter.fit(end_s)


def chances(weights, situations):
    model, states = WhenModel(weights), {}
    return np.array([model.forecast(states.setdefault(one.user_id, {}), one).within for one in situations])


def test_it_recovers_a_known_rate_though_half_the_gaps_are_cut_off():
    situations, end_s = simulated(people=2000, days=14, mean_gap_days=10)
    weights = fitted(situations, end_s)
    truth = 1 - np.exp(-np.array([1 / 24, 1, 7]) / 10)
    assert chances(weights, situations).mean(axis=0) == pytest.approx(truth, abs=0.02)
    assert min(weights.hours) > 0.7


def test_a_few_meetings_move_the_forecasts_far_less_than_many():
    few, many = (simulated(people, days=6, mean_gap_days=3) for people in (2, 500))
    before = chances(PRIOR, many[0])
    by_few, by_many = (np.abs(chances(fitted(*data), many[0]) - before).mean() for data in (few, many))
    assert 0 < by_few < by_many / 2


def test_no_meetings_leave_the_prior():
    assert fitted([], MONDAY_S) == PRIOR


def test_first_meetings_alone_lower_the_chance_of_another():
    situations, end_s = simulated(people=200, days=60, mean_gap_days=30)
    firsts = [situation for situation in situations if situation.gap_h is None]
    assert (chances(fitted(firsts, end_s), firsts) < chances(PRIOR, firsts) / 2)[:, 2].all()


def test_fitting_again_from_the_result_changes_little():
    situations, end_s = simulated(people=200, days=60, mean_gap_days=3)
    once = fitted(situations, end_s)
    moved = chances(fitted(situations, end_s, once), situations) - chances(once, situations)
    assert np.abs(moved).mean() < 0.01
