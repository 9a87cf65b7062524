import msgspec
import pytest
from pydantic import TypeAdapter

from tests.support.equality import simulated
from tests.support.scenes import HOUR, all_friends, at, replay_of
from whenwhere.messages.inputs import Friendship
from whenwhere.messages.outputs import Meeting, Prediction


@pytest.mark.parametrize("settings", [{}, {"model": "paper"}, {"places": "venues"}], ids=str)
def test_how_the_input_is_cut_into_batches_changes_nothing(settings):
    check_ins, friendships = simulated(people=100, days=10)
    whole, pieces = replay_of(friendships, **settings).feed(check_ins), replay_of(friendships, **settings)
    outputs = [pieces.feed(check_ins[start : start + 37]) for start in range(0, len(check_ins), 37)]
    assert [meeting for output in outputs for meeting in output.meetings] == whole.meetings
    assert [prediction for output in outputs for prediction in output.predictions] == whole.predictions
    assert len(TypeAdapter(list[Prediction]).validate_json(msgspec.json.encode(whole.predictions), strict=True)) > 100
    assert len(TypeAdapter(list[Meeting]).validate_json(msgspec.json.encode(whole.meetings), strict=True)) > 100


def test_each_membership_gives_one_prediction_numbered_for_its_person():
    output = replay_of(all_friends("abc")).feed(
        [at(0, "a"), at(60, "b"), at(90, "c"), at(99, "a"), at(9 * HOUR, "b"), at(9 * HOUR, "c")]
    )
    assert [(m["status"], [member["user_id"] for member in m["members"]]) for m in output.meetings] == [
        ("started", ["a", "b"]),
        ("joined", ["c"]),
        ("started", ["b", "c"]),
    ]
    assert [(p["user_id"], p["seq"]) for p in output.predictions] == [("a", 1), ("b", 1), ("c", 1), ("b", 2), ("c", 2)]


def test_a_former_friend_is_no_longer_a_likely_companion():
    replay = replay_of(all_friends("abc"))
    replay.feed([at(0, "a"), at(0, "b")])
    replay.befriend([Friendship("a", "b", False, None)])
    predictions = replay.feed([at(9 * HOUR, "a"), at(9 * HOUR, "c")]).predictions
    assert [[friend["user_id"] for friend in p["with"]] for p in predictions if p["user_id"] == "a"] == [[], ["c"]]


def test_a_festival_around_a_person_with_ten_thousand_friends():
    replay = replay_of([Friendship("star", str(fan)) for fan in range(10_000)])
    output = replay.feed([at(0, "star"), *(at(1 + fan / 10, str(fan)) for fan in range(5000))])
    assert len(output.predictions) == 5001
    [meeting] = replay.finish().meetings
    assert len(meeting["members"]) == 5001
