from math import inf

from tests.support.equality import simulated
from tests.support.scenes import all_friends, at
from whenwhere.meetings.detector import Detector, Joining
from whenwhere.meetings.friends import FriendGraph
from whenwhere.meetings.matching import LONE_STAYS_KEPT
from whenwhere.settings import MeetingSettings
from whenwhere.table import nothing_stored


def circles_of(friendships):
    graph = FriendGraph(nothing_stored)
    graph.update([(friendship, 0, 0) for friendship in friendships], -inf)
    return graph.circles


def apply(detector, check_ins, circles):
    count, horizons = len(check_ins), [check_in[0] - 3600 for check_in in check_ins]
    events = detector.detect(tuple(zip(*check_ins, strict=True)), [1] * count, [False] * count, horizons, circles)
    return [
        (event.meeting.id, event.meeting.listed(event.newcomers))
        if isinstance(event, Joining)
        else (event.id, event.end)
        for event in [*events, *detector.expire(horizons[-1])]
    ]


def test_a_detector_restored_from_its_stored_form_carries_on_exactly():
    check_ins, friendships = simulated(days=5)
    circles, steady, restored = circles_of(friendships), Detector(MeetingSettings()), Detector(MeetingSettings())
    stays, meetings, events = {}, {}, 0
    for step, start in enumerate(range(0, len(check_ins), 7)):
        expected = apply(steady, check_ins[start : start + 7], circles)
        assert apply(restored, check_ins[start : start + 7], circles) == expected
        events += len(expected)
        for stored, changed in zip((stays, meetings), restored.flush(), strict=True):
            stored.update(changed)
        if step % 3 == 0:
            restored = Detector(MeetingSettings())
            restored.restore({slot: stay for slot, stay in stays.items() if stay}, filter(None, meetings.values()))
    assert events > 100


def test_only_what_is_open_is_held_and_stored():
    check_ins, friendships = simulated(days=10)
    detector, circles, stored = Detector(MeetingSettings()), circles_of(friendships), {}
    for start in range(0, len(check_ins), 50):
        apply(detector, check_ins[start : start + 50], circles)
        stored.update(detector.flush()[0])
    assert 0 < len(detector.stays) == sum(map(bool, stored.values()))
    assert len(stored) < len(check_ins) / 10
    list(detector.expire(inf))
    stored.update(detector.flush()[0])
    assert (len(detector.stays), detector.meetings, any(stored.values())) == (0, {}, False)


def test_a_device_that_reports_every_second_holds_few_stays_and_still_meets():
    detector, circles = Detector(MeetingSettings()), circles_of(all_friends("ab"))
    apply(detector, [at(second, "a", north_m=second) for second in range(5000)], circles)
    assert len(detector.stays) <= LONE_STAYS_KEPT
    assert apply(detector, [at(5000, "b", north_m=5000)], circles)
