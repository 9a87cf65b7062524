from math import inf

from tests.support.equality import simulated
from tests.support.scenes import all_friends, at
from whenwhere.common.table import nothing_stored
from whenwhere.detector.clustering import Clustering, Joining
from whenwhere.detector.matching import LONE_STAYS_KEPT
from whenwhere.intake.friend_graph import FriendGraph, SentFriendship
from whenwhere.messages.batches import CheckIns
from whenwhere.settings import MeetingSettings


def lists_of(friendships):
    graph = FriendGraph(nothing_stored)
    graph.update(list(map(SentFriendship, friendships)), -inf)
    return graph.lists


def apply(detector, check_ins, lists):
    columns = CheckIns.of(check_ins)
    columns.place, columns.public = [1] * len(columns), [False] * len(columns)
    columns.watermark = [time - 3600 for time in columns.time]
    events = detector.add(columns, lists.of(columns.user_id))
    return [
        (event.meeting.id, event.meeting.listed(event.newcomers))
        if isinstance(event, Joining)
        else (event.id, event.end)
        for event in [*events, *detector.expire(columns.watermark[-1])]
    ]


def test_a_detector_restored_from_its_stored_form_carries_on_exactly():
    check_ins, friendships = simulated(days=5)
    lists, steady, restored = lists_of(friendships), Clustering(MeetingSettings()), Clustering(MeetingSettings())
    stays, meetings, events = {}, {}, 0
    for step, start in enumerate(range(0, len(check_ins), 7)):
        expected = apply(steady, check_ins[start : start + 7], lists)
        assert apply(restored, check_ins[start : start + 7], lists) == expected
        events += len(expected)
        for stored, changed in zip((stays, meetings), restored.flush(), strict=True):
            stored.update(changed)
        if step % 3 == 0:
            restored = Clustering(MeetingSettings())
            restored.restore({slot: stay for slot, stay in stays.items() if stay}, filter(None, meetings.values()))
    assert events > 100


def test_only_what_is_open_is_held_and_stored():
    check_ins, friendships = simulated(days=10)
    detector, lists, stored = Clustering(MeetingSettings()), lists_of(friendships), {}
    for start in range(0, len(check_ins), 50):
        apply(detector, check_ins[start : start + 50], lists)
        stored.update(detector.flush()[0])
    assert 0 < len(detector.stays) == sum(map(bool, stored.values()))
    assert len(stored) < len(check_ins) / 10
    list(detector.expire(inf))
    stored.update(detector.flush()[0])
    assert (len(detector.stays), detector.meetings, any(stored.values())) == (0, {}, False)


def test_a_device_that_reports_every_second_holds_few_stays_and_still_meets():
    detector, lists = Clustering(MeetingSettings()), lists_of(all_friends("ab"))
    apply(detector, [at(second, "a", north_m=second) for second in range(5000)], lists)
    assert len(detector.stays) <= LONE_STAYS_KEPT
    assert apply(detector, [at(5000, "b", north_m=5000)], lists)
