from math import log, log1p

import numpy as np
import pytest

from tests.support.situations import MONDAY_S, meeting, visit
from whenwhere.forecast.history import tidy
from whenwhere.forecast.when.features import FEATURES, describe
from whenwhere.places.hotspots import HOTSPOT
from whenwhere.places.keys import place_key

DAY_S = 86_400
NOON_S = MONDAY_S + 7.5 * DAY_S
HERE, OVER_THE_DATE_LINE, FAR = place_key(-17, 179.9), place_key(-17, -179.9), place_key(40, 0)
LOG = (
    meeting(HERE, NOON_S - 7 * DAY_S)
    + visit(FAR, NOON_S - 3 * DAY_S)
    + meeting(OVER_THE_DATE_LINE, NOON_S - DAY_S, size=5)
    + meeting(HERE, NOON_S, size=3)
)


def test_features_of_a_history_small_enough_to_work_out():
    features, hours, days = describe(tidy(LOG, 1000), 0.0, 9, np.zeros(0, HOTSPOT))
    counts = {
        "meetings_1d": 1 + 1 / 2 + 1 / 128,
        "company_1d": 2 + 4 / 2 + 1 / 128,
        "check_ins_1d": 1 + 1 / 2 + 1 / 8 + 1 / 128,
        "meeting_days_7d": 0.5 ** (1 / 7) + 0.5,
        "meeting_days_30d": 0.5 ** (1 / 30) + 0.5 ** (7 / 30),
        "meetings_near_30d": 0.5 ** (1 / 30) + 0.5 ** (7 / 30),
        "active_days_7d": sum(0.5 ** (age / 7) for age in (1, 3, 7)),
        "active_days_100d": sum(0.5 ** (age / 100) for age in (1, 3, 7)),
        "days_known": 7,
        "visits_here": 2,
        "company": 2,
        "friends": 9,
    }
    others = {"home_share": 3 / 4, "gaps_here": (log(144) - (log(144) + log(24) + 6) / 4) / 3, "night": -1}
    others |= {
        "gaps_in_hours": log(0.6 / 5.37 / (0.15 / 0.85)),
        "gaps_in_a_day": log(1.6 / 4.37 / (0.4 / 0.6)),
        "gaps_in_a_week": log(4.77 / 1.2 / (0.7 / 0.3)),
        "buzz": 0,
    }
    expected = {name: log1p(count) for name, count in counts.items()} | others
    assert dict(zip(FEATURES, features, strict=True)) == pytest.approx(expected)
    assert hours[12] == hours.sum() == pytest.approx(3.3)
    assert days.tolist() == [2, 0, 0, 0, 0, 0, 1]


def test_check_ins_after_a_late_meeting_are_not_read():
    later = describe(tidy(LOG + visit(FAR, NOON_S + 60), 1000), 0.0, 9, np.zeros(0, HOTSPOT))
    assert later[0].tolist() == describe(tidy(LOG, 1000), 0.0, 9, np.zeros(0, HOTSPOT))[0].tolist()
