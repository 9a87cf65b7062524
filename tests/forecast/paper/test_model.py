import json
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.support.situations import MONDAY_S, forecast_one, meeting, meetings_after, situation, visit
from whenwhere.forecast.history import PUBLIC
from whenwhere.forecast.model import REASONS
from whenwhere.forecast.paper.model import PaperModel
from whenwhere.places.keys import place_key
from whenwhere.settings import ModelSettings

DAY_S = 86_400
MODEL = PaperModel(ModelSettings())


def forecast_gaps_h(gaps_h, state):
    return [(forecast_one(MODEL, state, now).when.time - now.at) / 3600 for now in meetings_after(gaps_h)]


def test_until_the_fit_it_forecasts_the_mean_gap():
    gaps_h, state = np.random.default_rng(0).uniform(1, 50, 20), {}
    forecasts = forecast_gaps_h(gaps_h, state)
    assert forecasts[1:20] == pytest.approx(np.cumsum(gaps_h)[:19] / np.arange(1, 20))
    assert state["orders"] == [1, 0, 0]


@pytest.mark.parametrize("gap_h", [1 / 60, 0.1, 24.0])
def test_a_constant_series_forecasts_that_constant(gap_h):
    assert forecast_gaps_h([gap_h] * 30, {})[1:] == pytest.approx([gap_h] * 30)


def test_a_trend_is_differenced_and_carried_on():
    state = {}
    assert forecast_gaps_h(range(1, 31), state)[-1] == pytest.approx(31)
    assert state["orders"][1] == 1


def test_a_failed_fit_is_marked_and_leaves_the_mean_gap(monkeypatch):
    def singular(*args, **kwargs):
        raise np.linalg.LinAlgError

    monkeypatch.setattr("statsmodels.tsa.arima.model.ARIMA.fit", singular)
    gaps_h, state = np.random.default_rng(0).uniform(1, 50, 30), {}
    assert forecast_gaps_h(gaps_h, state)[-1] == pytest.approx(gaps_h.mean())
    assert state["fit_failed"] is True


@pytest.mark.parametrize("seed", range(5))
def test_wildly_uneven_gaps_give_real_dates_with_or_without_json(seed):
    kept, stored = {}, {}
    for now in meetings_after(10 ** np.random.default_rng(seed).uniform(-3, 4, 60)):
        when = forecast_one(MODEL, kept, now).when
        assert when == forecast_one(MODEL, stored, now).when
        assert now.at + 59 < when.time < now.at + 101 * 365 * DAY_S
        stored = json.loads(json.dumps(stored, allow_nan=False))


def test_a_forecast_that_has_passed_is_not_given():
    assert MODEL.remaining({"mean": 2.0}, 0, 3600).time == 7200
    assert MODEL.remaining({"mean": 2.0}, 0, 1e8).time == 1e8 + 7200


ERRANDS = b"".join(visit(100 + place, 86_400) for place in range(10))
"""Too old to weigh anything, and enough that one visit elsewhere makes no haunt."""


def test_scores_mix_the_hour_of_the_week_with_friends_recent_places():
    at = MONDAY_S + 27 * DAY_S
    a, b, c, d, e = (place_key(5.6, -0.2, tag) for tag in range(5))  # Accra keeps UTC.
    mondays = b"".join(meeting(place, MONDAY_S + week * 7 * DAY_S) for week, place in enumerate([a, a, b, a]))
    friends = {"x": visit(b, at - 7 * DAY_S - 1), "y": visit(d, at - 1, PUBLIC) * 2 + visit(e, at + 1, PUBLIC)}
    friends["y"] = ERRANDS + friends["y"]
    forecast = forecast_one(MODEL, {}, situation(mondays + meeting(c, at), at, friends=friends))
    assert forecast.places.tolist() == [a, b, d, c]
    assert forecast.probabilities == pytest.approx([0.8 * 3 / 4, 0.8 / 4 + 0.2 / 3, 0.2 * 2 / 3, 0])
    assert [REASONS[reason] for reason in forecast.reasons] == ["habit", "habit", "friends", "habit"]


def test_the_hour_is_local_to_each_place():
    tokyo, accra, at = place_key(35.7, 139.7), place_key(5.6, -0.2), MONDAY_S + 6 * DAY_S
    log = meeting(tokyo, MONDAY_S, ZoneInfo("Asia/Tokyo")) + meeting(accra, at)
    forecast = forecast_one(MODEL, {}, situation(log, at))
    assert (forecast.places[0], forecast.probabilities[0]) == (tokyo, 0.8)


def test_a_friends_home_is_never_listed():
    home, cafe, station = 7, 8, 9
    log = ERRANDS + visit(home, MONDAY_S - 3) + visit(cafe, MONDAY_S - 2, PUBLIC) + visit(station, MONDAY_S - 1)
    now = situation(meeting(1, MONDAY_S), MONDAY_S, friends={"a": log}, hotspots=[station])
    assert set(forecast_one(MODEL, {}, now).places) == {1, cafe, station}


def test_one_skipped_day_in_a_daily_habit_leaves_the_forecast_days_ahead_not_years():
    model, state = PaperModel(ModelSettings()), {}
    *_, gap_h = (
        (forecast_one(model, state, one).when.time - one.at) / 3600 for one in meetings_after([*[24] * 20, 24.02, 48])
    )
    assert 24 <= gap_h <= 72
