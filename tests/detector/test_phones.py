"""Meetings of phones, which send no kind unless a test says so."""

import numpy as np
import pytest
from msgspec.structs import replace

from tests.support.detection import detection
from tests.support.scenes import HOUR, METRE, T, all_friends, at, ended, epoch, fixes, replay_of
from whenwhere.offline.simulation.itineraries import true_meetings
from whenwhere.offline.simulation.phones import Handset, uploads
from whenwhere.offline.simulation.world import World

DAY, FAR = 24 * HOUR, 5000
PAIR = all_friends("ab")
marked_or_not = pytest.mark.parametrize("kind", ["", "fix"])
at_any_rate = pytest.mark.parametrize("every_s", [5, 60, 300, 1200])


def spans(records, friendships=PAIR, in_order=True):
    """Of each meeting, in hours, with its members."""
    found = ended(sorted(records) if in_order else records, friendships)
    hours = [[(epoch(meeting[name]) - T) / HOUR for name in ("start", "end")] for meeting in found]
    members = ["".join(sorted(member["user_id"] for member in meeting["members"])) for meeting in found]
    return sorted((*span, who) for span, who in zip(hours, members, strict=True))


def about(hours, every_s=300):
    return pytest.approx(hours, abs=(every_s + 200) / HOUR)


def blurred(records, error_m, seed=0):
    steps = np.random.default_rng(seed).normal(0, error_m * METRE, (len(records), 2)) / [1, np.cos(np.radians(30))]
    return [replace(one, lat=one.lat + up, lon=one.lon + east) for one, (up, east) in zip(records, steps, strict=True)]


def outing(user, start_h, end_h, home_m, **options):
    """From home to the origin and back, within a day."""
    there = start_h * HOUR, end_h * HOUR, 0
    return fixes(user, (0, there[0] - 600, home_m), there, (there[1] + 600, DAY, home_m), **options)


def bystanders(until_s):
    return [at(time, f"stranger {i}", FAR * (i + 3)) for time in range(0, int(until_s), 1800) for i in range(3)]


@marked_or_not
@pytest.mark.parametrize(("seconds", "metres"), [(1800, 15_000), (3600, 4500), (3600, 2500)])
@pytest.mark.parametrize("every_s", [5, 30, 300])
def test_a_shared_ride_or_walk_is_one_meeting_at_most(kind, every_s, seconds, metres):
    trip = [
        one for user in "ab" for one in fixes(user, (0, 0, 0), (seconds, seconds, metres), every_s=every_s, kind=kind)
    ]
    assert len(spans(blurred(trip, 10))) <= (not kind)


@at_any_rate
def test_driving_past_a_house_is_no_meeting(every_s):
    days = [((day + 0.3) * DAY, (day + 0.7) * DAY) for day in range(1 if every_s == 5 else 14)]
    halts = [halt for out, back in days for halt in [(back - DAY + 1200, out, -FAR), (out + 1200, back, FAR)]]
    assert spans(fixes("a", (-DAY, halts[-1][1], 0), every_s=every_s) + fixes("b", *halts, every_s=every_s)) == []


def test_neighbours_whose_poor_fixes_say_so_never_meet():
    week = blurred([one for user, north in (("a", 0), ("b", 200)) for one in fixes(user, (0, 7 * DAY, north))], 20)
    poor = [replace(one, accuracy_m=300) for one in blurred(week, 200)]
    assert spans([bad if i % 33 == 1 else good for i, (good, bad) in enumerate(zip(week, poor, strict=True))]) == []


@marked_or_not
@at_any_rate
def test_a_day_together_is_one_meeting_and_one_visit(kind, every_s):
    day = sorted(blurred([one for user in "ab" for one in fixes(user, (0, DAY, 0), every_s=every_s, kind=kind)], 30))
    assert spans(day) == [(about(0, every_s), about(24, every_s + 480), "ab")]
    replay = replay_of(PAIR)
    assert len(replay.feed(day).predictions) == 2
    assert [measured["visits"] for _, measured in replay.people()] == [1, 1]


@at_any_rate
def test_a_meeting_runs_from_the_later_arrival_to_the_earlier_departure(every_s):
    records = outing("a", 17, 22, FAR, every_s=every_s) + outing("b", 19, 21, -FAR, every_s=every_s)
    assert spans(records) == [(about(19, every_s), about(21, every_s), "ab")]


def test_it_ends_when_they_leave_also_if_their_first_records_began_it():
    records = [
        one for user, north in (("a", FAR), ("b", -FAR)) for one in fixes(user, (0, HOUR, 0), (HOUR + 600, DAY, north))
    ]
    assert spans(records) == [(0, about(1), "ab")]


def test_visitors_one_after_another_make_a_meeting_each():
    records = fixes("a", (0, DAY, 0)) + outing("b", 10, 11, FAR) + outing("c", 11.25, 13, -FAR)
    assert [who for *_, who in spans(records, all_friends("abc"))] == ["ab", "ac"]


def test_a_silence_does_not_part_a_meeting():
    records = outing("a", 10, 20, FAR) + [
        one for one in outing("b", 10, 20, -FAR) if not 12 < (one.time - T) / HOUR < 15
    ]
    assert spans(records + bystanders(DAY)) == [(about(10), about(20), "ab")]


@pytest.mark.parametrize("check_in_h", [16.5, 19])
def test_a_check_in_meets_a_phone(check_in_h):
    [(start, end, _)] = spans([*outing("a", 17, 22, FAR), at(check_in_h * HOUR, "b")])
    assert (start, end) == (about(max(check_in_h, 17)), about(check_in_h + 1))


@pytest.mark.parametrize("check_in_h", [18.01, 19])
def test_friends_who_have_phones_and_also_check_in_meet_once(check_in_h):
    said = [at(check_in_h * HOUR + delay, user, venue="bar") for delay, user in enumerate("ab")]
    [(_, end, _)] = spans(outing("a", 18, 19.5, FAR) + outing("b", 18, 19.5, -FAR) + said)
    assert end == about(19.5)


def test_positions_that_are_vaguer_than_the_reach_make_no_meeting_unless_they_name_a_venue():
    assert spans([replace(at(0, user), accuracy_m=2400) for user in "ab"]) == []
    assert len(spans([replace(at(0, user, venue="bar"), accuracy_m=2400) for user in "ab"])) == 1


def test_unmarked_records_that_are_in_no_run_are_check_ins():
    times = [0, 15 * 60, 2 * HOUR, 2.5 * HOUR, 3 * HOUR]
    records = [replace(at(time, user, FAR * i), kind="") for i, time in enumerate(times) for user in "ab"]
    assert len(spans(records)) == len(times)


def test_the_default_kind_keeps_a_run_as_check_ins():
    records = sorted(one for user in "ab" for one in fixes(user, (0, 0, 0), (900, 900, FAR)))
    assert len(ended(records, PAIR, default_kind="check_in")) == 4


def day_of(user, as_fixes, home_m):
    evening = [at(hours * HOUR + ord(user), user) for hours in (18, 18.75, 19.5, 20.25)]
    return outing(user, 18, 21, home_m) if as_fixes else evening


@pytest.mark.parametrize("late_h", [2, 9, 24])
@pytest.mark.parametrize("as_fixes", [True, False])
@pytest.mark.parametrize("size", [1, 10_000])
def test_a_day_that_is_uploaded_late_and_twice_makes_its_meeting_once(as_fixes, late_h, size):
    punctual, late = day_of("a", as_fixes, FAR) + bystanders(DAY + late_h * HOUR), day_of("b", as_fixes, -FAR)
    later = [replace(one, time=one.time + DAY + late_h * HOUR) for one in bystanders(3 * HOUR)]
    records, replay = [*sorted(punctual), *late, *later, *late], replay_of(PAIR)
    outputs = [replay.feed(records[start : start + size]) for start in range(0, len(records), size)]
    messages = [message for output in outputs for message in output.meetings]
    assert [message["status"] for message in messages] == ["started", "ended"]
    assert messages[1]["end"] == ended(sorted(punctual + late), PAIR)[0]["end"]
    assert sum(len(output.predictions) for output in outputs) == 2
    assert replay.finish().meetings == []


def test_a_backlog_that_follows_live_fixes_makes_its_meeting():
    live = fixes("b", (30 * HOUR, 31 * HOUR, -FAR))
    records = sorted(outing("a", 18, 21, FAR) + bystanders(31 * HOUR) + live) + outing("b", 18, 21, -FAR)
    assert spans(records, in_order=False) == [(about(18), about(21), "ab")]


@pytest.mark.parametrize("as_fixes", [True, False])
def test_an_ended_meeting_is_not_delayed_joined_or_made_again(as_fixes):
    replay = replay_of(all_friends("abc"))
    punctual = day_of("a", as_fixes, FAR) + day_of("b", as_fixes, -FAR) + bystanders(DAY)
    assert [message["status"] for message in replay.feed(sorted(punctual)).meetings] == ["started", "ended"]
    detected = replay._detector.apply(replay._intake.next_batch(day_of("c", as_fixes, 2 * FAR))[0])
    assert detected.meetings + replay.finish().meetings == []
    assert detected.counts["late_check_ins"] > 0


def test_a_late_meeting_before_the_latest_leaves_the_filter_alone():
    replay = replay_of(all_friends("abc"))
    replay.feed(sorted([at(0, "a"), at(10 * HOUR, "a", FAR), at(10 * HOUR, "c", FAR), *bystanders(12 * HOUR)]))
    before = dict(replay.state.person("a").filter)
    [own] = [one for one in replay.feed([at(60, "b")]).predictions if one["user_id"] == "a"]
    assert (own["seq"], own["cause"], epoch(own["as_of"])) == (2, "meeting", T + 10 * HOUR)
    assert replay.state.person("a").filter == before


@pytest.mark.parametrize("model", ["adaptive", "paper"])
@marked_or_not
def test_a_friends_phone_is_no_evidence(model, kind):
    """Strangers make the clinic public, and `a` has been to the gym, so a check-in at either would count."""
    public = [at(day * DAY, f"stranger {day}", 2 * FAR) for day in range(8)]
    shared = [*public, at(HOUR, "a", FAR), at(12 * DAY, "a"), at(12 * DAY + 60, "b")]
    phone = fixes("b", (9 * DAY, 9.1 * DAY, 2 * FAR), (9.2 * DAY, 9.3 * DAY, FAR), kind=kind)
    told = []
    for records in shared, shared + phone, [*shared, at(9.2 * DAY, "b", FAR)]:
        predictions = replay_of(PAIR, model=model).feed(sorted(records)).predictions
        told.append([one for one in predictions if one["user_id"] == "a"])
    assert told[0] == told[1] != told[2]


@pytest.mark.parametrize(("every_s", "days"), [(60, 4), (300, 14)])
def test_the_meetings_of_simulated_phones_are_found(every_s, days):
    world = World(120, sociability=5, seed=2)
    friendships, itineraries = (
        [one for chunk in world.friendships() for one in chunk],
        world.itineraries(T, T + days * DAY),
    )
    found = ended(list(uploads(itineraries, Handset(every_s))), friendships)
    assert detection(found, true_meetings(itineraries, friendships)).f1 >= 0.9
