import numpy as np
import pytest

from tests.support.equality import simulated_phones
from tests.support.scenes import HOUR, T, at, fixes
from whenwhere.intake.phone_blocks import unpack
from whenwhere.intake.phones import PHONES_TABLE, Phones, positions_of
from whenwhere.settings import EngineSettings


class Stored:
    """Phones, and a table of what they wrote."""

    def __init__(self):
        self.table, self.rows_written = {}, 0
        self.restart()

    def restart(self):
        self.phones = Phones(EngineSettings(), dict(reversed(self.table.items())))

    def follow(self, records):
        sightings, _ = self.phones.follow(records, np.full(len(records), records[0].time - HOUR))
        self.flush()
        return sightings[["kind", "first", "seen", "lat", "lon"]].tolist()

    def flush(self):
        written = {b"%d" % number: block for number, block in self.phones.flush()[PHONES_TABLE].items()}
        self.rows_written += sum(len(unpack(block)[0]) for block in written.values() if block)
        self.table = {number: block for number, block in (self.table | written).items() if block}

    @property
    def users(self):
        return [user for block in self.table.values() for user in unpack(block)[0]]


def crowd(people, until_s, since_s=0):
    return sorted(one for user in people for one in fixes(str(user), (since_s + user % 300, until_s, 0), kind="fix"))


@pytest.mark.parametrize("size", [7, 150])
def test_restarts_and_erasures_of_others_change_no_visit(size):
    records, _ = simulated_phones(people=25, days=3, late=0)
    steady, restarted, seen = Stored(), Stored(), 0
    for step, start in enumerate(range(0, len(records), size)):
        batch = records[start : start + size]
        expected = steady.follow(batch)
        assert restarted.follow(batch) == expected
        seen += len(expected)
        if step % 5 == 0:
            restarted.follow(fixes("gone", (batch[0].time - T, batch[0].time - T, 0)))
            restarted.phones.erase(["gone"])
        if step % 7 == 0:
            restarted.flush()
            restarted.restart()
    assert seen > 1000


def test_storage_and_writing_stay_in_proportion_beside_idle_phones():
    stored, records = Stored(), crowd(range(300), 600) + crowd(range(0, 300, 2), 4 * HOUR, since_s=900)
    for start in range(0, len(records), 40):
        stored.follow(records[start : start + 40])
        assert len(stored.users) <= 3 * 300
    assert len(set(stored.users)) == 300
    assert stored.rows_written < 1.5 * len(records)


def test_an_erasure_also_takes_outdated_rows():
    stored = Stored()
    stored.follow(crowd(range(10), 100))
    stored.follow(fixes("3", (400, 400, 5000), kind="fix"))
    assert stored.users.count("3") == len(positions_of("3", stored.table.values())) == 2
    stored.restart()
    stored.phones.erase(["3", "unknown"])
    stored.flush()
    assert sorted(stored.users) == list("012456789")


def test_a_phone_is_forgotten_two_days_after_its_last_fix():
    stored = Stored()
    stored.follow(crowd(range(4), 100))
    stored.follow(crowd([2], 40 * HOUR + 10, since_s=40 * HOUR))
    assert set(stored.users) == set("0123")
    stored.follow([at(50 * HOUR, "other")])
    assert stored.users == ["2"]
    stored.follow([at(90 * HOUR, "other")])
    assert not stored.table
