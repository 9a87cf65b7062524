"""Meetings end where stream time, which takes three people, cannot move."""

from tests.support.scenes import HOUR, T, all_friends, at, replay_of

DAY = 24 * HOUR
ENDS = T + 1.5 * HOUR


def statuses(output):
    return [meeting["status"] for meeting in output.meetings]


def after_a_meeting(users="ab"):
    replay = replay_of(all_friends(users))
    assert statuses(replay.feed([at(0, "a"), at(0, "b")])) == ["started"]
    return replay


def test_the_only_two_users_end_their_meeting_by_checking_in_later_and_one_alone_cannot():
    replay = after_a_meeting()
    assert statuses(replay.feed([at(DAY, "a", 5000)])) == []
    assert statuses(replay.feed([at(DAY, "b", 9000)])) == ["ended"]


def test_on_a_stream_that_was_live_the_clock_ends_a_meeting_once():
    replay = after_a_meeting()
    assert statuses(replay.wait(ENDS + HOUR - 100, quiet_s=30)) == []
    assert statuses(replay.wait(ENDS + HOUR + 100, quiet_s=30)) == ["ended"]
    assert statuses(replay.feed([at(-1, "a"), at(0, "a"), at(0, "b")])) == []


def test_history_that_pauses_goes_on_as_if_it_had_not():
    replay = after_a_meeting("abc")
    assert statuses(replay.wait(T + 400 * DAY, quiet_s=HOUR)) == []
    assert statuses(replay.feed([at(60, "c")])) == ["joined"]


def test_history_that_stops_ages_by_the_clock_and_the_next_days_file_still_makes_its_meetings():
    replay = after_a_meeting()
    assert statuses(replay.wait(T + 400 * DAY, quiet_s=DAY)) == ["ended"]
    assert statuses(replay.feed([at(5 * HOUR, "a"), at(5 * HOUR, "b")])) == ["started"]
