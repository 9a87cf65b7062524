from tests.support.situations import MONDAY_S, forecast_one, meeting, situation, visit
from whenwhere.forecast.adaptive import AdaptiveModel
from whenwhere.forecast.company.ties import met
from whenwhere.forecast.weights import load_weights
from whenwhere.places.keys import place_key
from whenwhere.predictor.friends import looked_at
from whenwhere.settings import ModelSettings

PARIS, TOKYO = place_key(48.85, 2.35), place_key(35.68, 139.69)
MODEL = AdaptiveModel(ModelSettings(), load_weights(None))


def company(meetings, friends, away=()):
    companions = {}
    for seq, present in enumerate(meetings, 1):
        for friend in present:
            met(companions, friend, seq)
    chosen = looked_at(friends, companions, MODEL.friends_read)
    logs = {friend: visit(TOKYO if friend in away else PARIS, MONDAY_S - 3600) for friend in chosen}
    made = situation(meeting(PARIS, MONDAY_S), MONDAY_S, friends=logs)
    made.companions, made.seq = companions, len(meetings)
    return dict(forecast_one(MODEL, {}, made).companions)


def test_a_regular_companion_leads_and_a_friend_never_met_is_not_listed():
    likely = company(["a"] * 6 + ["b"], list("abc"))
    assert list(likely) == ["a", "b"]
    assert 1 > likely["a"] > 0.5 > likely["b"] > 0


def test_lately_counts_for_more_than_long_ago():
    assert list(company(["a"] * 30 + ["b"] * 15, list("ab"))) == ["b", "a"]


def test_a_companion_on_another_continent_is_unlikely():
    likely = company(["ab"] * 5 + ["c"], list("abc"), away="b")
    assert likely["a"] > 3 * likely["b"]


def test_ten_thousand_friends_in_one_crowd_give_a_short_list_of_small_chances():
    friends = [str(number) for number in range(10_000)]
    likely = company([friends], friends)
    assert len(likely) == 5
    assert max(likely.values()) < 0.3
