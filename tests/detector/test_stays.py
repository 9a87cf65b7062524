from collections import defaultdict
from math import inf

import pytest

from tests.support.equality import late_uploads, simulated, simulated_phones
from tests.support.scenes import all_friends, at, replay_of
from whenwhere.detector.detector import Detector
from whenwhere.detector.fitting_in import LONE_STAYS_KEPT
from whenwhere.messages.batches import Batch, in_order
from whenwhere.settings import EngineSettings


class Stored:
    """A detector that is now and then started again from what it wrote."""

    def __init__(self, places):
        self.tables, self.places = defaultdict(dict), places
        self.restart()

    def restart(self):
        def read(table, keys):
            return [self.tables[table].get(str(key).encode()) for key in keys]

        self.detector = Detector(EngineSettings(), self.places, self.tables, read)

    def apply(self, batch):
        detected = self.detector.apply(batch)
        for table, values in self.detector.flush().items():
            merged = self.tables[table] | {str(key).encode(): value for key, value in values.items()}
            self.tables[table] = {key: value for key, value in merged.items() if value}
        return detected


def batches(replay, check_ins, size):
    for start in range(0, len(check_ins), size):
        yield replay._intake.next_batch(check_ins[start : start + size]).get(0, Batch(watermark=-inf))


@pytest.mark.parametrize(("load", "size"), [(lambda: late_uploads(*simulated(days=5)), 7), (simulated_phones, 97)])
def test_batch_sizes_and_restarts_from_the_stored_form_change_nothing(load, size):
    check_ins, friendships = load()
    replay, meetings, events = replay_of(friendships), [], []
    stored = Stored(replay.places)
    for step, batch in enumerate(batches(replay, check_ins, size)):
        detected = stored.apply(batch)
        meetings, events = meetings + detected.meetings, events + in_order([detected.events])
        if step % 3 == 0:
            stored.restart()
    [whole] = batches(replay_of(friendships), check_ins, len(check_ins))
    expected = Detector(EngineSettings(), replay.places).apply(whole)
    assert len(meetings) > 100
    assert sorted(map(str, meetings)) == sorted(map(str, expected.meetings))
    assert [one.user_id for one in events] == [one.user_id for one in in_order([expected.events])]


def test_only_what_is_open_is_held_and_only_two_days_are_stored():
    check_ins, friendships = simulated(days=14)
    replay = replay_of(friendships)
    stored = Stored(replay.places)
    for batch in batches(replay, check_ins, 50):
        stored.apply(batch)
    assert 0 < len(stored.detector.finder.stays) == len(stored.tables["stays"]) < len(check_ins) / 30
    assert 0 < sum(map(len, stored.tables["past"].values())) < 150 * len(check_ins) / 5
    stored.apply(Batch(watermark=inf))
    assert not any(values for table, values in stored.tables.items() if table != "hotspots")


def test_a_device_that_checks_in_every_second_holds_few_stays_and_still_meets():
    replay = replay_of(all_friends("ab"))
    replay.feed([at(second, "a", north_m=second) for second in range(5000)])
    assert len(replay._detector.finder.stays) <= LONE_STAYS_KEPT
    assert replay.feed([at(5000, "b", north_m=5000)]).meetings
