from math import inf

from whenwhere.meetings.detector import Detector
from whenwhere.meetings.friends import FriendGraph
from whenwhere.meetings.held import LONE_STAYS_KEPT
from whenwhere.settings import MeetingSettings
from whenwhere.table import nothing_stored

from tests.support.equality import simulated
from tests.support.scenes import all_friends, at


def circles_of(friendships):
    graph = FriendGraph(nothing_stored)
    graph.update([(friendship, 0, 0) for friendship in friendships], -inf)
    return graph.circles


def apply(detector, check_in, circles):
    time, user = check_in[:2]
    [stay], [steps] = detector.prepare(tuple(zip(check_in)), [1], [False])
    ended = detector.held.expire(time - 3600)
    joining = detector.check_in(stay, steps, circles[user])
    newcomers = joining and (joining.meeting.id, [(stay.user, stay.at) for stay in joining.newcomers])
    return [(meeting.id, meeting.end, len(members)) for meeting, members in ended], newcomers


def test_a_detector_restored_from_its_stored_form_carries_on_exactly():
    check_ins, friendships = simulated(days=5)
    circles, steady, restored = (
        circles_of(friendships),
        Detector(MeetingSettings()),
        Detector(MeetingSettings()),
    )
    people, meetings, joinings = {}, {}, 0
    for index, check_in in enumerate(check_ins):
        expected = apply(steady, check_in, circles)
        assert apply(restored, check_in, circles) == expected
        joinings += bool(expected[1])
        if index % 7 == 0:
            for stored, changed in zip((people, meetings), restored.held.flush(), strict=True):
                stored.update(changed)
            restored = Detector(MeetingSettings())
            restored.held.restore(filter(None, people.values()), filter(None, meetings.values()))
    assert joinings > 100


def test_nothing_is_held_once_everything_has_closed():
    check_ins, friendships = simulated(days=3)
    detector, circles = Detector(MeetingSettings()), circles_of(friendships)
    for check_in in check_ins:
        apply(detector, check_in, circles)
    held = detector.held
    assert 0 < len(held.stays) < 300
    held.expire(inf)
    assert (held.stays, held.meetings, held.members, held.grid.cells) == ({}, {}, {}, {})


def test_a_device_that_reports_every_second_holds_few_stays_and_still_meets():
    detector, circles = Detector(MeetingSettings()), circles_of(all_friends("ab"))
    for second in range(5000):
        apply(detector, at(second, "a", north_m=second), circles)
    assert len(detector.held.stays["a"]) <= LONE_STAYS_KEPT
    assert apply(detector, at(5000, "b", north_m=5000), circles)[1]
