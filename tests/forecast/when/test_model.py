import json
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from pydantic import ValidationError

from tests.support.situations import MONDAY_S, forecast_one, meetings_after, meetings_at
from whenwhere.forecast.adaptive import AdaptiveModel
from whenwhere.forecast.weights import load_weights
from whenwhere.forecast.when.weights import WhenWeights
from whenwhere.settings import ModelSettings

DAY_S = 86_400
WEIGHTS = load_weights(None).when
MODEL = AdaptiveModel(ModelSettings(), load_weights(None))
SERIES = {
    "constant": [24.0] * 300,
    "tiny": [1e-4] * 300,
    "years": [3 * 8760.0] * 20,
    "uneven": 10 ** np.random.default_rng(0).uniform(-3, 4, 300),
}


def last_forecast(situations):
    state = {}
    for situation in situations:
        forecast = forecast_one(MODEL, state, situation).when
    return state, situation.at, forecast


@pytest.mark.parametrize("gaps_h", SERIES.values(), ids=SERIES)
def test_forecasts_are_ordered_and_the_same_with_or_without_json(gaps_h):
    kept, stored = {}, "{}"
    for situation in meetings_after(gaps_h):
        state = json.loads(stored)
        when = forecast_one(MODEL, state, situation).when
        assert when == forecast_one(MODEL, kept, situation).when == MODEL.remaining(state, situation.at, situation.at)
        assert situation.at < when.p10 <= when.time <= when.p90 < situation.at + 365 * DAY_S
        assert 0 < when.within[0] <= when.within[1] <= when.within[2] <= 1
        stored = json.dumps(state, separators=(",", ":"), allow_nan=False)
        assert len(stored) < 600


@pytest.mark.parametrize("zone", ["America/Chicago", "Asia/Kolkata", "Pacific/Kiritimati"])
def test_someone_who_meets_at_lunch_is_expected_at_lunch(zone):
    zone = ZoneInfo(zone)
    monday_s = datetime(2024, 4, 1, 12, 15, tzinfo=zone).timestamp()
    rng = np.random.default_rng(0)
    days = [day for day in range(180) if day % 7 < 5 and rng.random() < 0.7]
    state, medians = {}, []
    for situation in meetings_at([monday_s + day * DAY_S for day in days], zone):
        medians.append(datetime.fromtimestamp(forecast_one(MODEL, state, situation).when.time, zone))
    assert not any(1 <= median.hour < 7 for median in medians)
    # When tomorrow's lunch is an even bet, the median falls between it and the next.
    assert np.mean([11 <= median.hour < 14 for median in medians[-40:]]) > 2 / 3
    assert np.mean([median.weekday() < 5 for median in medians[-40:]]) > 0.9


def test_a_night_worker_is_expected_at_night():
    _, _, when = last_forecast(meetings_at(MONDAY_S + 3.5 * 3600 + DAY_S * np.arange(100)))
    assert 2 <= when.time % DAY_S / 3600 < 5


def test_longer_habitual_gaps_give_later_forecasts():
    forecasts = [last_forecast(meetings_after([gap_h] * 30)) for gap_h in (3, 24, 168, 720)]
    waits = [when.time - at for _, at, when in forecasts]
    assert waits == sorted(waits)


@pytest.mark.parametrize("waited_s", [1, 3600, 10 * DAY_S, 200 * DAY_S, 3650 * DAY_S, 36_500 * DAY_S])
def test_a_later_read_never_gives_a_past_time(waited_s):
    state, at, _ = last_forecast(meetings_after([24.0] * 5))
    before, now = json.dumps(state), at + waited_s
    when = MODEL.remaining(state, at, now)
    assert now < when.p10 < when.time < when.p90 < now + 121 * DAY_S
    assert json.dumps(state) == before


def test_a_later_read_follows_from_the_first_by_the_rule_of_conditioning():
    state, at, first = last_forecast(meetings_after([24.0] * 5))
    assert MODEL.remaining(state, at, at - 5) == first
    quiet = np.prod([1 - MODEL.remaining(state, at, at + day * DAY_S).within[1] for day in range(7)])
    assert 1 - quiet == pytest.approx(first.within[2])


def test_after_years_of_silence_a_meeting_is_unlikely():
    state, at, _ = last_forecast(meetings_after([24.0] * 5))
    assert MODEL.remaining(state, at, at + 3650 * DAY_S).within[2] < 0.02


def test_weights_with_other_features_are_refused_by_name():
    fields = WEIGHTS.model_dump()
    fields["effects"]["moon"] = fields["effects"].pop("night")
    with pytest.raises(ValidationError, match="unknown features: moon"):
        WhenWeights(**fields)
