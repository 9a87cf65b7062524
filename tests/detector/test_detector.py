import hashlib
from math import asin, atan2, cos, degrees, radians, sin

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import brute_force
from tests.support.scenes import HOUR, T, all_friends, at, ended, epoch, memberships, who_met
from whenwhere.detector import clustering
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.friendships import read_friendships

PEOPLE = "abcdef"


@settings(max_examples=400)
@given(
    steps=st.lists(
        st.tuples(
            st.sampled_from([0, 0, 1, 300, 900, 1800, 1800, 3600, 3601, 7200]),
            st.sampled_from(PEOPLE),
            st.sampled_from([0, 0, 40, 95, 130, 190, 5000]),
        ),
        min_size=10,
        max_size=60,
    ),
    friendships=st.lists(st.sampled_from(all_friends(PEOPLE)), min_size=3, unique=True),
)
def test_meetings_agree_with_the_rules_applied_by_brute_force(steps, friendships):
    time, check_ins = 0, set()
    for wait, user, north_m in steps:
        check_ins.add(at(time := time + wait, user, north_m))
    check_ins = list({(one.time, one.user_id): one for one in check_ins}.values())
    assert memberships(sorted(check_ins), friendships) == brute_force.memberships(check_ins, friendships)


def real_memberships(folder):
    check_ins, friendships = (
        read_check_ins(folder / "checkins.csv.gz")[0],
        read_friendships(folder / "friendships.csv.gz")[0],
    )
    meetings = ended(check_ins, friendships)
    rows = [(m["user_id"], epoch(m["at"]), epoch(meeting["start"])) for meeting in meetings for m in meeting["members"]]
    return check_ins, friendships, sorted(rows), (len(meetings), len(rows), len({user for user, _, _ in rows}))


def test_gowalla_gives_the_reference_meetings(shared_data):
    _, _, rows, counts = real_memberships(shared_data / "gowalla-1000")
    lines = sorted(f"{user},{joined:.0f},{start:.0f}\n" for user, joined, start in rows)
    assert (counts, hashlib.sha256("".join(lines).encode()).hexdigest()[:16]) == ((3445, 9196, 497), "4fdfa291554527d6")


def test_foursquare_gives_the_meetings_of_brute_force(shared_data):
    check_ins, friendships, rows, counts = real_memberships(shared_data / "foursquare-nyc-tail")
    assert counts == (103, 207, 119)
    assert rows == brute_force.memberships(check_ins, friendships)


def travelled(lat, lon, bearing, metres):
    phi, theta, delta = radians(lat), radians(bearing), metres / 6_371_008.8
    to_phi = asin(sin(phi) * cos(delta) + cos(phi) * sin(delta) * cos(theta))
    to_lon = lon + degrees(atan2(sin(theta) * sin(delta) * cos(phi), cos(delta) - sin(phi) * sin(to_phi)))
    return degrees(to_phi), (to_lon + 180) % 360 - 180


@settings(max_examples=300)
@given(
    lat=st.floats(-90, 90) | st.sampled_from([0, 90, -90, 89.9999, 1e-5]),
    lon=st.floats(-180, 180) | st.sampled_from([0, 90, -90, -180, 179.9999]),
    bearing=st.floats(0, 360),
    metres=st.sampled_from([20, 99, 101]),
)
def test_friends_within_reach_meet_once_anywhere_on_the_globe(lat, lon, bearing, metres):
    there = travelled(lat, lon, bearing, metres)
    check_ins = [CheckIn(T, "a", lat, lon), CheckIn(T + 60, "b", *there), CheckIn(T + 120, "a", lat, lon)]
    assert who_met(check_ins, all_friends("ab")) == ([{"a": 60, "b": 60}] if metres < 100 else [])


def test_a_crowd_of_strangers_is_no_meeting_and_prolongs_none():
    crowd = [at(60 * minute, f"stranger {minute}") for minute in range(600)]
    [meeting] = ended(sorted([*crowd, at(0, "a"), at(0, "b")]), all_friends("ab"))
    assert [member["user_id"] for member in meeting["members"]] == ["a", "b"]
    assert epoch(meeting["end"]) == T + 1.5 * HOUR


def test_one_person_cannot_keep_a_meeting_open():
    [meeting] = ended([at(0, "b"), *(at(600 * step, "a") for step in range(60))], all_friends("ab"))
    assert epoch(meeting["end"]) == T + 4 * HOUR


def test_different_areas_never_meet():
    check_ins = [at(0, "a", area="x"), at(1, "b", area="y"), at(2, "c"), at(3, "d", area="x")]
    assert who_met(check_ins, all_friends("abcd")) == [{"a": 3, "d": 3}]


def test_a_full_meeting_takes_nobody_else(monkeypatch):
    monkeypatch.setattr(clustering, "MAX_MEMBERS", 3)
    star = [Friendship("host", guest) for guest in "abcd"]
    assert who_met([*(at(0, guest) for guest in "abcd"), at(9, "host")], star) == [{"a": 9, "b": 9, "host": 9}]
    assert who_met([at(0, "host"), *(at(1, guest) for guest in "abcd")], star) == [{"host": 1, "a": 1, "b": 1}]


def test_a_year_of_one_unbroken_meeting_overflow_nothing():
    check_ins = [at(HOUR * step, user) for step in range(8760 + 1) for user in "ab"]
    [meeting] = ended(check_ins, all_friends("ab"))
    assert epoch(meeting["end"]) - check_ins[-1].time == pytest.approx(1.5 * HOUR, abs=1)
