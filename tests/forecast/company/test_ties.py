import copy

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenwhere.forecast.company.ties import (
    COMPANIONS_KEPT,
    HALF_LIFE_MEETINGS,
    MEETINGS_REMEMBERED,
    closest_first,
    met,
    strength,
)


def after(meetings):
    companions = {}
    for seq, friends in enumerate(meetings, 1):
        for friend in friends:
            met(companions, friend, seq)
    return companions


@given(st.lists(st.sets(st.sampled_from("abcde")), max_size=60))
def test_strength_is_the_decayed_count_of_shared_meetings(meetings):
    companions = after(meetings)
    assert companions.keys() == set().union(*meetings)
    for friend, tie in companions.items():
        ages = [age for age, friends in enumerate(reversed(meetings)) if friend in friends]
        expected = sum(0.5 ** (age / HALF_LIFE_MEETINGS) for age in ages)
        assert strength(tie.standing, len(meetings)) == pytest.approx(expected, rel=0.03)


@given(st.lists(st.lists(st.integers(0, 40).map(str), max_size=30), min_size=1, max_size=8))
def test_noting_a_meeting_again_changes_nothing(meetings):
    companions = after(meetings)
    before = copy.deepcopy(companions)
    for friend in meetings[-1]:
        met(companions, friend, len(meetings))
    assert companions == before


def test_a_crowd_takes_little_room_and_displaces_no_regular_companion():
    companions = after([["partner"]] * 5 + [[str(number) for number in range(100_000, 105_000)]])
    assert len(companions) == COMPANIONS_KEPT
    assert closest_first(companions)[0] == "partner"
    assert len(msgspec.msgpack.encode(companions)) < 300


@given(st.lists(st.sets(st.sampled_from("abc")), max_size=80))
def test_a_tie_knows_which_of_the_last_meetings_were_shared(meetings):
    for friend, tie in after(meetings).items():
        expected = [friend in friends for friends in meetings[::-1][:MEETINGS_REMEMBERED]]
        assert [bool(tie.shared_by(len(meetings)) >> age & 1) for age in range(len(expected))] == expected
