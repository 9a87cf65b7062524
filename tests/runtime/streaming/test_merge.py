from math import inf
from random import Random

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whenwhere.messages.inputs import CheckIn
from whenwhere.runtime.storage.progress import Stretch
from whenwhere.runtime.streaming import merge
from whenwhere.runtime.streaming.arrivals import Arrivals
from whenwhere.runtime.streaming.buffers import Buffer
from whenwhere.runtime.streaming.merge import Merge

NOW = 1e9
SETTLE_S = 10


def row(time, user):
    return CheckIn(time, user, 1.0, 1.0)


class Topic:
    """Partitions of (seconds until it is sent, row), and an intake that reads them as the real one does."""

    def __init__(self, partitions, random=None, restarts=0.0):
        self.partitions, self.random, self.restarts = partitions, random or Random(0), restarts
        self.now, self.stream_time, self.ceiling, self.most_in_hand = NOW, -inf, inf, 0
        self.released, self.arrivals = [], Arrivals(SETTLE_S)
        self.merge = Merge({number: Buffer(0, 0) for number in range(len(partitions))}, [], self.arrivals)

    def run(self, for_s=200):
        """Returns the rows released so far."""
        until = self.now + for_s
        while self.now < until:
            self.now += 0.001 if self.step() else 0.25
            if self.random.random() < self.restarts:
                self.restart()
        return self.released

    def step(self):
        has_read = False
        for number, buffer in self.merge.buffers.items():
            buffer.end = sum(NOW + sent_s <= self.now for sent_s, _ in self.partitions[number])
        for number in self.merge.wanted(self.now):
            buffer = self.merge.buffers[number]
            offsets = list(range(buffer.read, min(buffer.read + self.random.randint(1, 9), buffer.end)))
            buffer.read, has_read = buffer.read + len(offsets), has_read or bool(offsets)
            buffer.add([self.partitions[number][offset][1] for offset in offsets], offsets, self.now)
        in_hand = sum(len(run.rows) for buffer in self.merge.buffers.values() for run in buffer.runs)
        self.most_in_hand = max(self.most_in_hand, in_hand)
        self.released += (due := self.merge.release(self.stream_time, self.now, self.ceiling))
        return has_read or bool(due)

    def restart(self):
        buffers = {}
        for number, old in self.merge.buffers.items():
            left = msgspec.convert(msgspec.to_builtins([run.stretch for run in old.runs]), list[Stretch])
            buffers[number] = Buffer(old.resume_offset, old.end)
            buffers[number].resume(left, max(old.read, old.read_before) if left else 0, self.now)
        self.merge = Merge(buffers, list(self.merge.held), self.arrivals)


def backlog(*partitions):
    return [[(0, one) for one in rows] for rows in partitions]


def history(random, count):
    return sorted(row(random.randrange(count), str(random.randrange(40))) for _ in range(count))


def dealt(rows, shares, random):
    partitions = [[] for _ in shares]
    for one in rows:
        random.choices(partitions, shares)[0].append(one)
    return partitions


@pytest.fixture
def small(monkeypatch):
    for name, rows in {"MAX_BATCH": 20, "BUFFERED_ROWS": 150, "MAX_HELD": 10}.items():
        monkeypatch.setattr(merge, name, rows)


seeds, shares = st.integers(0, 10**6), st.lists(st.sampled_from([0, 1, 1, 10]), max_size=5).map(lambda own: [1, *own])
quickly = settings(max_examples=40, suppress_health_check=["function_scoped_fixture"])


@quickly
@given(seed=seeds, shares=shares, stall_s=st.sampled_from([0, 2, 9]), restarts=st.sampled_from([0, 0.02]))
def test_history_comes_out_sorted_through_skew_stalls_and_restarts(small, seed, shares, stall_s, restarts):
    rows = history(random := Random(seed), 800)
    partitions = [[(0.5 + one.time / 400, one) for one in own] for own in dealt(rows, shares, random)]
    stalled = random.choice([own for own in partitions if len(own) < 400] or [[]])
    start = random.randint(0, len(stalled))
    stalled[start:] = [(sent_s + stall_s * (sent_s > 1.5 or stall_s < 5), one) for sent_s, one in stalled[start:]]
    assert Topic(partitions, random, restarts).run(60) == rows


@quickly
@given(seed=seeds, shares=shares, count=st.sampled_from([140, 2000]), restarts=st.sampled_from([0, 0.02]))
def test_late_rows_and_wrong_clocks_put_nobody_else_out_of_order(small, seed, shares, count, restarts):
    """A backlog that fits in the buffers is sorted whole, and a longer one takes no more memory."""
    rows = history(random := Random(seed), count)
    partitions = dealt(rows, shares, random)
    for own in partitions:
        for _ in range(len(own) // 30):
            own.insert(random.randint(0, len(own)), row(random.choice([-1e6, 1e6, random.randrange(count)]), "odd"))
    topic = Topic(backlog(*partitions), random, restarts)
    released = topic.run(60)
    assert sorted(released) == sorted(one for own in partitions for one in own)
    assert [one for one in released if one.user_id != "odd"] == rows
    assert released == sorted(released) or count > merge.BUFFERED_ROWS
    assert topic.most_in_hand <= 2 * merge.BUFFERED_ROWS + 9 * len(shares)


@quickly
@given(seed=seeds, shares=shares)
def test_in_any_order_and_past_every_limit_each_row_comes_out_once(small, seed, shares):
    rows = history(random := Random(seed), 1000)
    partitions = dealt(random.sample(rows, len(rows)), shares, random)
    assert sorted(Topic(backlog(*partitions), random, 0.01).run(60)) == rows


def test_a_row_dated_far_ahead_does_not_keep_its_partitions_offset_back(small):
    topic = Topic(backlog([row(1e6, "odd"), *history(Random(0), 3000)]))
    while len(topic.released) < 2000:
        topic.step()
    assert topic.merge.held == [row(1e6, "odd")]
    assert topic.merge.buffers[0].resume_offset > 1900


def test_a_few_old_check_ins_wait_a_second_and_an_import_ten():
    few, many = (Topic([[(1, one) for one in history(Random(0), count)], []]) for count in (5, 500))
    assert (len(few.run(1.7)), len(few.run(0.7))) == (0, 5)
    assert (len(many.run(10.7)), len(many.run(0.7))) == (0, 500)


def test_a_paced_replay_into_one_partition_is_held_up_only_at_first():
    topic = Topic([[(one.time / 50, one) for one in history(Random(0), 3000)], []])
    assert len(topic.run(45)) > 43 * 50


def test_fresh_and_late_check_ins_do_not_wait():
    topic = Topic(backlog(rows := [row(NOW - 1800, "late"), row(NOW, "fresh")], []))
    topic.stream_time = NOW - 1
    topic.step()
    assert topic.released == rows


def test_a_stuck_clock_that_keeps_sending_does_not_hold_live_check_ins_up_for_good():
    topic = Topic([[(step / 4, row(5, "stuck")) for step in range(400)], [(1, row(NOW, "live"))]])
    assert row(NOW, "live") in topic.run(33)


def test_live_check_ins_wait_for_as_long_as_an_import_holds_them_back():
    rows, live = history(Random(0), 600), [(5, row(NOW + 5, user)) for user in "abc"]
    topic = Topic([[(0, one) for one in rows[:300]] + live + [(100, one) for one in rows[300:]]])
    topic.ceiling = rows[300].time
    topic.run(101)
    topic.ceiling = inf
    assert topic.run() == rows + [one for _, one in live]
