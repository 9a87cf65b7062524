"""Check-ins that arrive late, twice, or with a wrong clock."""

from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scenes import HOUR, all_friends, at, epoch, memberships, replay_of, who_met

FAR = 5000


def passers_by(seconds):
    """Three strangers, who move stream time on."""
    return [at(seconds, f"stranger {i}", FAR * (i + 2)) for i in range(3)]


def test_a_check_in_up_to_an_hour_late_still_makes_its_meeting():
    check_ins = [at(0, "a"), *passers_by(1.9 * HOUR), at(0.9 * HOUR, "b")]
    assert who_met(check_ins, all_friends("ab")) == [{"a": 0.9 * HOUR, "b": 0.9 * HOUR}]


def test_one_from_over_two_days_ago_is_only_a_visit():
    replay = replay_of(all_friends("ab"))
    assert replay.feed([at(0, "a"), *passers_by(48 * HOUR + 61), at(60, "b")]) == ([], [])
    assert dict(replay.people())["b"]["visits"] == 1


def test_a_late_check_in_meets_a_friend_who_has_since_left():
    assert who_met([at(0, "a"), at(600, "a", FAR), at(300, "b")], all_friends("ab")) == [{"a": 300, "b": 300}]


def test_a_late_check_in_does_not_meet_a_friend_who_had_already_left():
    assert who_met([at(0, "a"), at(600, "a", FAR), at(900, "c", 3 * FAR), at(700, "b")], all_friends("ab")) == []


def test_a_late_check_in_meets_a_friend_who_came_after_it_and_no_earlier_than_they_came():
    assert who_met([at(600, "a"), at(0, "b")], all_friends("ab")) == [{"a": 600, "b": 600}]


def test_but_not_if_its_person_had_moved_on_by_then():
    assert who_met([at(300, "b", FAR), at(600, "a"), at(0, "b")], all_friends("ab")) == []


def test_a_late_check_in_never_moves_a_person_back():
    check_ins = [at(600, "a", FAR), at(0, "a"), at(900, "b"), at(900, "c", FAR)]
    assert who_met(check_ins, all_friends("abc")) == [{"a": 900, "c": 900}]


def test_two_check_ins_in_one_second_give_one_result_in_either_order():
    results = []
    for pair in permutations([at(0, "a"), at(0, "a", FAR)]):
        replay = replay_of(all_friends("abc"))
        results.append((replay.feed([*pair, at(60, "b"), at(60, "c", FAR)]), list(replay.people())))
    assert results[0] == results[1]
    assert {prediction["user_id"] for prediction in results[0][0].predictions} == {"a", "b"}


@pytest.mark.parametrize("north", [1, -1])
@pytest.mark.parametrize("friends_at", [-60, 60])
def test_two_check_ins_at_one_instant_make_one_meeting_and_favour_no_direction(north, friends_at):
    twins = [at(0, "a"), at(0, "a", north * FAR)]
    assert len(who_met(sorted([*twins, at(friends_at, "b")]), all_friends("abc"))) == 1
    both = sorted([*twins, at(friends_at, "b"), at(friends_at, "c", north * FAR)])
    assert [set(members) for members in who_met(both, all_friends("abc"))] == [{"a", "b"}]


@pytest.mark.parametrize("error_s", [-365 * 86_400, 365 * 86_400])
def test_one_wrong_clock_harms_nobody_else(error_s):
    right = [*passers_by(0), at(0, "a"), at(60, "b"), at(120, "c")]
    wrong = [at(error_s + second, "wrong", 9 * FAR) for second in range(5)]
    assert who_met([*right[:5], *wrong, right[5]], all_friends("abc")) == [{"a": 60, "b": 60, "c": 120}]


def test_a_repeat_from_someone_drawn_in_from_beyond_the_anchors_reach_makes_no_second_meeting():
    check_ins = [at(0, "a"), at(0, "c", 150), at(60, "b", 70), at(90, "a", 200), at(120, "c")]
    assert who_met([*check_ins, check_ins[1]], all_friends("abc")) == [{"a": 60, "b": 60, "c": 60}]


scenes = st.lists(
    st.builds(
        at, st.integers(0, 30).map(lambda step: 110 * step), st.sampled_from("abcd"), st.sampled_from([0, 70, 150, FAR])
    ),
    min_size=5,
    max_size=30,
    unique_by=lambda one: (one.time, one.user_id),
)


@given(scenes, st.randoms(use_true_random=False))
def test_a_check_in_sent_again_at_any_later_moment_changes_nothing(check_ins, random):
    check_ins, repeated = sorted(check_ins), []
    for check_in in check_ins:
        repeated += check_in, random.choice([*repeated, check_in])
    once, twice = replay_of(all_friends("abcd")), replay_of(all_friends("abcd"))
    outputs = once.feed(check_ins), twice.feed(repeated)
    assert outputs[0].meetings == outputs[1].meetings
    # Rankings read the ends of friends' logs as appended, where a repeat stands until the log is next tidied.
    own = [
        [prediction | {"id": None, "where": None, "with": None} for prediction in output.predictions]
        for output in outputs
    ]
    assert own[0] == own[1]
    assert twice.finish() == once.finish()
    assert list(twice.people()) == list(once.people())


@given(scenes)
def test_in_any_order_times_never_run_backwards(check_ins):
    assert all(joined >= start for _, joined, start in memberships(check_ins, all_friends("abcd")))
    replay, latest = replay_of(all_friends("abcd")), {}
    output = replay.feed(check_ins)
    for member in (member for meeting in output.meetings for member in meeting["members"]):
        assert epoch(member["at"]) >= latest.get(member["user_id"], 0)
        latest[member["user_id"]] = epoch(member["at"])
    assert all(prediction["when"]["time"] > prediction["as_of"] for prediction in output.predictions)
