"""What is left of a friendship after it ends, or after one of the two is erased."""

import pytest

from tests.privacy.test_places import BAR, DAY, crowd, errands, place_id, visits
from tests.support.equality import START_S, simulated
from tests.support.scenes import HOUR, T, all_friends, at, epoch, replay_of
from whenwhere.messages.inputs import Friendship

FRIENDS = [*all_friends(["me", "ex"]), *all_friends(["me", "other"])]
PAST = sorted([*crowd(BAR), *errands("ex"), *visits("ex", BAR, [9]), at(10 * DAY, "me"), at(10 * DAY, "other")])
MET = 11 * DAY


@pytest.fixture
def replay(settings):
    made = replay_of(FRIENDS, **settings)
    made.feed(PAST)
    made.first = {p["user_id"]: p for p in made.feed([at(MET, "ex"), at(MET, "me")]).predictions}["me"]
    assert place_id(made, BAR) in repr(made.first)
    return made


def later(replay, seconds):
    return {p["user_id"]: p for p in replay.feed([at(MET + seconds, "passer-by", 90_000)]).predictions}


@pytest.mark.parametrize("way", ["undated", "dated before", "dated after", "erased"])
def test_a_prediction_that_drew_on_a_lost_friend_is_revised(replay, way):
    assert later(replay, 600) == {}
    if way == "erased":
        replay.erase(["ex"])
    else:
        replay.befriend(
            [Friendship("ex", "me", False, {"dated before": T + MET + 1, "dated after": T + MET + 900}.get(way))]
        )
    revised = later(replay, 1200)
    assert revised.keys() == ({"me"} if way == "erased" else {"me", "ex"})
    mine, first = revised["me"], replay.first
    assert (mine["seq"], mine["meeting_id"]) == (first["seq"], first["meeting_id"])
    assert [(one["revision"], one["cause"]) for one in (first, mine)] == [(0, "meeting"), (1, "friends")]
    assert mine["id"] != first["id"]
    assert T + MET + (900 if way == "dated after" else 600) == epoch(mine["as_of"]) < epoch(mine["when"]["time"])
    assert place_id(replay, BAR) not in repr(mine)
    assert [one["user_id"] for one in mine["with"]] == (["other"] if mine["model"] == "adaptive" else [])
    assert later(replay, 1800) == {}

    replay.befriend([Friendship("me", "other", False, None)])
    assert later(replay, 2400)["me"]["revision"] == 2


def test_losing_a_friend_who_played_no_part_revises_nothing(replay):
    replay.befriend(
        [Friendship("me", "new"), Friendship("me", "new", False, None), Friendship("me", "never", False, None)]
    )
    assert later(replay, 600) == {}


def test_on_a_quiet_stream_the_clock_ends_a_friendship(replay):
    replay.befriend([Friendship("ex", "me", False, T + MET + HOUR)])
    assert replay.feed([], now=T + MET + HOUR - 1).predictions == []
    assert [p["user_id"] for p in replay.finish(now=T + MET + HOUR).predictions] == ["ex", "me"]


@pytest.mark.parametrize("model", ["adaptive", "paper"])
def test_a_late_check_in_from_before_the_end_does_not_bring_the_friend_back(model):
    replay = replay_of([Friendship("me", "ex"), Friendship("me", "ex", False, T + 600)], model=model)
    replay.feed([at(0, "ex"), at(900, "passer-by", 5000)])
    predictions = replay.feed([at(300, "me")]).predictions
    assert [(p["user_id"], p["with"]) for p in predictions] == [("ex", []), ("me", [])]


@pytest.mark.parametrize("time", [None, T + 1000], ids=["undated", "dated"])
def test_former_friends_cannot_prolong_their_meeting(time):
    def end(together_s):
        replay = replay_of(all_friends("ab"))
        replay.feed([at(0, "a"), at(0, "b")])
        replay.befriend([Friendship("a", "b", False, time)])
        output = replay.feed([at(seconds, user) for seconds in range(1200, together_s, 1200) for user in "ab"])
        [meeting] = output.meetings + replay.finish().meetings
        return meeting["end"]

    assert end(8 * HOUR) == end(0)


def test_an_open_meeting_moves_off_an_erased_founders_position_and_goes_on():
    replay = replay_of(all_friends(["gone", "a", "b", "c"]))
    replay.feed([at(0, "gone"), at(1, "a", 90), at(2, "b", 80)])
    replay.erase(["gone"])
    [joined] = replay.feed([at(3, "c", 180)]).meetings
    [ended] = replay.finish().meetings
    assert joined["lat"] == ended["lat"] == at(0, "a", 90).lat
    assert [member["user_id"] for member in ended["members"]] == ["a", "b", "c"]


def test_a_meeting_whose_members_are_all_erased_is_not_spoken_of_again():
    replay = replay_of(all_friends("ab"))
    replay.feed([at(0, "a"), at(1, "b")])
    replay.erase("ab")
    assert replay.feed([at(DAY, user, 5000) for user in "xyz"]).meetings + replay.finish().meetings == []


def test_however_history_is_cut_no_last_prediction_names_a_former_friend():
    check_ins, friendships = simulated(people=100, days=10)
    endings = [Friendship(a, b, False, START_S + 3600.0 * (i % 260)) for i, (a, b, *_) in enumerate(friendships[::2])]
    whole, pieces = replay_of(friendships + endings), replay_of(friendships + endings)
    predictions = whole.feed(check_ins).predictions
    assert predictions == [
        p for i in range(0, len(check_ins), 37) for p in pieces.feed(check_ins[i : i + 37]).predictions
    ]
    predictions += whole.finish(now=START_S + 100 * DAY).predictions
    assert len({p["id"] for p in predictions}) == len(predictions) > sum(p["revision"] > 0 for p in predictions) > 100
    last = {p["user_id"]: p for p in predictions}
    named = {frozenset((user, friend["user_id"])) for user, p in last.items() for friend in p["with"]}
    assert named
    assert not named & {frozenset(ending[:2]) for ending in endings}
