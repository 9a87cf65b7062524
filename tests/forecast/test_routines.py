"""Through the Python API, on people in Paris. The clocks go forward there on day 83."""

from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from tests.support.scenes import epoch
from whenwhere import Engine, UserError

BAR, CANTEEN, TOKYO = (48.853, 2.3499), (48.8738, 2.295), (35.68, 139.69)
FRIDAY, HOUR = 4, 3600
CYCLES = {
    "daily": lambda day: True,
    "working days": lambda day: day % 7 < 5,
    "weekly": lambda day: day % 7 == FRIDAY,
    "twice a week": lambda day: day % 7 in (1, FRIDAY),
    "fortnightly": lambda day: day % 14 == FRIDAY,
}


def at(day, hour):
    """Day 0 is a Monday."""
    return (datetime(2024, 1, 8, tzinfo=ZoneInfo("Europe/Paris")) + timedelta(days=day, hours=hour)).timestamp()


def rows(time, users, place):
    return [{"user_id": user, "time": time, "lat": place[0], "lon": place[1], "venue_id": "v"} for user in users]


def habit(days, hour=19, users=("ana", "bo"), place=BAR, spread_h=0.25):
    jitter = np.random.default_rng(0).normal(0, spread_h, len(days))
    return [row for day, off in zip(days, jitter, strict=True) for row in rows(at(day, hour + off), users, place)]


def passing(day, hour):
    return rows(at(day, hour), "xyz", (45.0, 5.0))


def fed(*parts):
    engine = Engine()
    engine.befriend([{"user_id": "ana", "friend_id": friend} for friend in ("bo", "cy", "di")])
    return engine, [
        one for one in engine.feed([row for part in parts for row in part]).predictions if one["user_id"] == "ana"
    ]


def evening(engine, day, **friend):
    return engine.forecast("ana", at(day, 17), at(day, 23), **friend)


def is_at(place, where):
    return np.allclose((where["lat"], where["lon"]), place, atol=0.004)


@pytest.mark.parametrize("cycle", CYCLES.values(), ids=CYCLES)
def test_a_dozen_repeats_give_the_time_the_place_and_the_friend(cycle):
    *days, following = [day for day in range(200) if cycle(day)][: 25 if cycle(1) and not cycle(2) else 13]
    engine, [*_, last] = fed(habit(days))
    assert epoch(last["when"]["time"]) == pytest.approx(at(following, 19), abs=2 * HOUR)
    assert (is_at(BAR, last["where"][0]), last["with"][0]["user_id"]) == (True, "bo")
    answer = evening(engine, following, friend_id="bo")
    assert answer["probability"] >= 0.7
    assert answer["where"][0]["probability"] > 0.7
    assert evening(engine, following, friend_id="cy")["probability"] < 0.02
    others = [day for day in range(days[-1] + 1, days[-1] + 15) if not cycle(day)]
    assert all(evening(engine, day)["probability"] <= 0.1 for day in others)


def test_a_routine_keeps_its_local_time_across_a_clock_change():
    _, [*_, last] = fed(habit(range(FRIDAY, 83, 7), spread_h=0))
    assert epoch(last["when"]["time"]) == pytest.approx(at(88, 19), abs=HOUR / 2)


def test_lunches_with_one_friend_do_not_hide_fridays_with_another():
    lunches = habit([day for day in range(124) if day % 7 < 5], 12.5, ("ana", "cy"), CANTEEN)
    engine, predictions = fed(habit(range(FRIDAY, 120, 7)), lunches)
    last = [one for one in predictions if one["cause"] == "meeting"][-1]
    assert epoch(last["when"]["time"]) == pytest.approx(at(123, 19), abs=2 * HOUR)
    for answer in last, evening(engine, 123):
        assert (is_at(BAR, answer["where"][0]), answer["with"][0]["user_id"]) == (True, "bo")
        assert answer["where"][0]["probability"] > 0.6


def test_a_long_daily_habit_has_a_narrow_range():
    _, [*_, last] = fed(habit(range(300)))
    assert epoch(last["when"]["p90"]) - epoch(last["when"]["p10"]) < 2 * HOUR


def test_a_dropped_habit_fades():
    engine, _ = fed(habit(range(FRIDAY, 84, 7)))
    chances = []
    for day in range(88, 140, 7):
        engine.feed(passing(day, 12))
        chances.append(evening(engine, day)["probability"])
    assert chances == sorted(chances, reverse=True)
    assert chances[0] > 0.7 > 0.25 > chances[4] > 0.05 > chances[-1]


def test_due_comes_once_before_a_likely_turn_and_not_for_a_habit_of_two_weeks():
    engine, predictions = fed(habit(range(FRIDAY, 84, 7)))
    assert "due" not in [one["cause"] for one in predictions[:4]]
    assert engine.feed(passing(88, 12)).predictions == []
    [due, _] = engine.feed(passing(88, 17.5)).predictions
    assert (due["cause"], due["seq"], due["revision"]) == ("due", 12, 1)
    assert epoch(due["as_of"]) == pytest.approx(at(88, 17), abs=HOUR / 2)
    assert due["when"]["within"]["24h"] > 0.7
    assert engine.feed(passing(88, 23)).predictions == []


def test_turning_up_in_another_city_revises_the_prediction_once():
    engine, [*_, last] = fed(habit(range(FRIDAY, 84, 7)))
    [moved] = engine.feed(rows(at(85, 12), ["ana"], TOKYO) + rows(at(85, 15), ["ana"], TOKYO)).predictions
    assert (moved["cause"], moved["revision"], epoch(moved["as_of"])) == ("moved", 1, at(85, 12))
    before, after = (sum(one["probability"] for one in told["where"] if is_at(BAR, one)) for told in (last, moved))
    assert after < before / 2


def test_a_phones_fridays_are_forecast_at_the_bar_and_not_at_home():
    homes, records = {"ana": (48.88, 2.34), "bo": (48.83, 2.37)}, []
    for time in np.arange(at(0, 0), at(83, 0), 300).tolist():
        is_out = any(at(day, 19) <= time <= at(day, 22) for day in range(FRIDAY, 83, 7))
        spots = dict.fromkeys(homes, BAR) if is_out else homes
        records += [{"user_id": user, "time": time, "lat": lat, "lon": lon} for user, (lat, lon) in spots.items()]
    _, predictions = fed(records)
    assert (predictions[-1]["seq"], is_at(BAR, predictions[-1]["where"][0])) == (12, True)
    assert epoch(predictions[-1]["when"]["time"]) == pytest.approx(at(88, 19), abs=2 * HOUR)


@pytest.mark.parametrize("true", [0.5, 0.7, 0.9])
def test_the_stated_chance_comes_near_the_true_one_of_simulated_people(true):
    rng, engine, pairs = np.random.default_rng(1), Engine(), [(f"a{i}", f"b{i}") for i in range(60)]
    engine.befriend([{"user_id": user, "friend_id": friend} for user, friend in pairs])
    days = [[day for day in range(FRIDAY, 210, 7) if rng.random() < true] for _ in pairs]
    engine.feed(
        [row for i, pair in enumerate(pairs) for row in habit(days[i], 19, pair, (48 + i / 50, 2))] + passing(214, 12)
    )
    stated = [engine.forecast(user, at(214, 17), at(214, 23))["probability"] for user, _ in pairs]
    assert np.mean(stated) == pytest.approx(true, abs=0.1)


def test_anyone_with_a_check_in_or_a_friend_gets_an_answer():
    engine, _ = fed(rows(at(0, 12), ["ana", "loner"], BAR), rows(at(0, 12), ["bo"], CANTEEN))
    ana, never_seen, loner = (engine.forecast(user, at(1, 0), at(8, 0)) for user in ("ana", "di", "loner"))
    assert 1 > ana["probability"] > never_seen["probability"] > 0 == loner["probability"]
    assert (is_at(BAR, ana["where"][0]), ana["with"][0]["user_id"], never_seen["where"]) == (True, "bo", [])
    assert 0 < engine.forecast("ana", at(1, 0), at(8, 0), friend_id="bo")["probability"] < ana["probability"]
    assert engine.forecast("ana", at(1, 0), at(8, 0), friend_id="loner")["probability"] == 0


@pytest.mark.parametrize(
    ("question", "words"),
    [
        (("nobody", at(1, 0), at(2, 0)), "Nothing is stored"),
        (("ana", at(2, 0), at(1, 0)), "end after it starts"),
        (("ana", at(-2, 0), at(-1, 0)), "after now"),
        (("ana", at(1, 0), at(400, 0)), "within a year"),
        (("ana", "2024-01-09 12:00", at(3, 0)), "no zone"),
    ],
)
def test_a_bad_question_is_told_its_cause(question, words):
    with pytest.raises(UserError, match=words):
        fed(rows(at(0, 12), ["ana"], BAR))[0].forecast(*question)


def test_of_many_friends_not_yet_met_the_active_one_nearby_is_read():
    engine = Engine()
    engine.befriend([{"user_id": "ana", "friend_id": f"friend {i:02}"} for i in range(60)])
    engine.feed(rows(at(0, 12), ["ana"], BAR) + rows(at(0, 12), ["friend 57"], CANTEEN))
    assert engine.forecast("ana", at(1, 0), at(2, 0))["with"][0]["user_id"] == "friend 57"
