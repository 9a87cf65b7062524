from itertools import chain

import pytest

from tests.support.scenes import HOUR, T, all_friends, at, fixes, replay_of
from whenwhere.errors import UserError
from whenwhere.messages.inputs import Friendship
from whenwhere.messages.outputs import iso
from whenwhere.offline.evaluation.evaluate import comparison, record
from whenwhere.offline.evaluation.recorder import COMPANION_RULE
from whenwhere.offline.simulation.world import World
from whenwhere.settings import EngineSettings

SETTINGS = EngineSettings(paper_fit_gaps=10)


@pytest.fixture(scope="module")
def city():
    world = World(30, sociability=5)
    check_ins = list(chain.from_iterable(world.check_ins(T, T + 21 * 24 * HOUR)))
    return check_ins, list(chain.from_iterable(world.friendships()))


def predictions(check_ins, friendships, model):
    replay = replay_of(friendships, model=model, paper_fit_gaps=10)
    return replay.feed(check_ins).predictions


@pytest.mark.parametrize("model", ["adaptive", "paper"])
def test_cutting_the_input_short_changes_no_earlier_prediction(city, model):
    check_ins, friendships = city
    whole = predictions(check_ins, friendships, model)
    for share in (0.3, 0.8):
        cut = predictions(check_ins[: int(share * len(check_ins))], friendships, model)
        assert 20 < len(cut) < len(whole)
        assert cut == whole[: len(cut)]


@pytest.mark.parametrize("model", ["adaptive", "paper"])
def test_it_scores_the_very_predictions_that_the_service_sends(city, model):
    sent = [one for one in predictions(*city, model) if one["cause"] == "meeting"]
    trials = record(SETTINGS, *city).trials
    meetings = replay_of(city[1]).feed(city[0]).meetings
    place_of = {meeting["meeting_id"]: meeting["place_id"] for meeting in meetings}
    following = {(one["user_id"], one["seq"] - 1): place_of[one["meeting_id"]] for one in sent}
    for trial, prediction in zip(trials, sent, strict=True):
        assert iso(round(trial.at + trial.gaps_h[model] * HOUR)) == prediction["when"]["time"]
        listed = [place["place_id"] for place in prediction["where"]]
        actual = following.get((trial.user_id, trial.seq))
        assert (trial.next is None) == (actual is None)
        if actual in listed:
            assert trial.ranks[model] == listed.index(actual) + 1
        elif actual:
            assert trial.ranks[model] > len(listed)


def gatherings(*rows):
    return sorted(at(hour * HOUR + i, user, north_m) for hour, users, north_m in rows for i, user in enumerate(users))


def test_naive_rules_on_a_history_small_enough_to_work_out():
    check_ins = gatherings((0, "abc", 0), (10, "ab", 0), (30, "ab", 5000), (120, "ac", 0), (130, "ab", 5000))
    *_, trial, _ = (one for one in record(SETTINGS, check_ins, all_friends("abc")).trials if one.user_id == "a")
    expected = {"last gap": 90, "own mean gap": 40, "own median gap": 20, "population median": 20}
    assert {rule: trial.gaps_h[rule] for rule in expected} == pytest.approx(expected)
    assert trial.gap_h == pytest.approx(10)
    assert trial.ranks["most frequent meeting place"] == 2
    assert trial.companions[COMPANION_RULE] == "b"


def test_a_meeting_found_after_a_later_one_is_history_and_not_a_forecast_to_score():
    phones = fixes("a", (0, HOUR, 0), kind="fix") + fixes("b", (0, 3 * HOUR, 0), every_s=3 * HOUR, kind="fix")
    check_ins = sorted([*phones, *gatherings((2, "ac", 5000), (9, "ac", 5000))])
    trials = record(SETTINGS, check_ins, all_friends("abc")).trials
    assert [trial.seq for trial in trials if trial.user_id == "a"] == [1, 3]


def test_a_latecomer_counts_as_present():
    trials = record(SETTINGS, gatherings((0, "abc", 0)), all_friends("abc")).trials
    assert {trial.user_id: trial.company for trial in trials} == {"a": {*"bc"}, "b": {*"ac"}, "c": {*"ab"}}


def test_no_next_meeting_is_a_miss_once_the_horizon_has_passed():
    pairs = ["ab", "cd", "ef", "gh", "ij"]
    check_ins = gatherings(*((0, pair, 0) for pair in pairs), (10, "ab", 0), (30, "z", 0))
    metrics = comparison(record(SETTINGS, check_ins, [Friendship(*pair) for pair in pairs]), T)
    assert (metrics["forecasts"], metrics["without_next_meeting"]) == (12, 10)
    day, week = metrics["calibration"]["within_24h"], metrics["calibration"]["within_7d"]
    assert (day.forecasts, sum(part.observed for part in day.bins), week.forecasts) == (10, 2, 0)


def test_it_says_when_the_weights_may_have_seen_the_scored_period():
    check_ins = gatherings((0, "ab", 0), (10, "ab", 0))
    recording = record(SETTINGS, check_ins, all_friends("ab"))
    until_s = recording.weights.fitted_until.timestamp()
    seen = [comparison(recording, since_s)["weights"]["may_have_seen_scored"] for since_s in (until_s - 1, until_s)]
    assert seen == [True, False]
    with pytest.raises(UserError, match="give a --since before"):
        comparison(recording, T + 5 * HOUR)
