from math import inf

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenwhere.messages.inputs import CheckIn
from whenwhere.runtime.streaming import merge
from whenwhere.runtime.streaming.merge import Lane, Merge

NOW = 1e9


def row(time, user):
    return CheckIn(time, user, 1.0, 1.0)


def lane_of(rows, settled=True):
    lane = Lane(len(rows), len(rows), settled=len(rows) if settled else 0)
    lane.add(rows, list(range(len(rows))))
    return lane


def merged(partitions, random):
    """Reads the partitions in random slices, restarting from the stored position now and then."""
    state, released = Merge([Lane(0, len(rows), len(rows)) for rows in partitions], []), []
    while state.is_waiting() or not all(lane.drained for lane in state.lanes):
        lane, rows = random.choice(list(zip(state.lanes, partitions, strict=True)))
        offsets = list(range(lane.read, min(lane.read + random.randint(1, 9), len(rows))))
        lane.add([rows[offset] for offset in offsets], offsets)
        lane.read += len(offsets)
        released += state.release(-inf, NOW)
        if random.random() < 0.1:
            state = Merge([Lane(lane.resume_offset, lane.end, lane.end) for lane in state.lanes], state.held)
    return released


partitions = st.lists(
    st.lists(st.builds(row, st.integers(0, 50), st.sampled_from("abcdefg")), max_size=40).map(
        lambda rows: sorted(rows, key=lambda row: row[0])
    ),
    min_size=1,
    max_size=4,
)
randoms = st.randoms(use_true_random=True)


@given(partitions, randoms)
def test_partitions_in_time_order_come_out_fully_sorted(partitions, random):
    assert merged(partitions, random) == sorted(row for rows in partitions for row in rows)


@given(partitions, randoms, st.sampled_from([-1e6, 1e6, NOW]))
def test_one_wrong_clock_puts_nobody_else_out_of_order(partitions, random, wrong_time):
    for rows in partitions:
        for _ in range(3):
            rows.insert(random.randint(0, len(rows)), row(wrong_time, "wrong"))
    released = merged(partitions, random)
    assert sorted(released) == sorted(row for rows in partitions for row in rows)
    others = [row for row in released if row[1] != "wrong"]
    assert others == sorted(others)


@given(partitions, randoms)
def test_in_any_order_and_past_every_limit_each_row_comes_out_once(partitions, random):
    for rows in partitions:
        random.shuffle(rows)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(merge, "MAX_ROUND", 3)
        patch.setattr(merge, "BUFFERED_ROWS", 6)
        assert sorted(merged(partitions, random)) == sorted(row for rows in partitions for row in rows)


def test_an_old_check_in_waits_until_it_has_settled():
    lane = lane_of([row(5, "a")], settled=False)
    state = Merge([lane, lane_of([])], [])
    assert state.release(-inf, NOW) == []
    lane.settled = 1
    assert state.release(-inf, NOW) == [row(5, "a")]


def test_fresh_and_late_check_ins_do_not_wait():
    rows = [row(NOW - 1800, "late"), row(NOW, "fresh")]
    assert Merge([lane_of(rows, settled=False), lane_of([])], []).release(NOW - 1, NOW) == rows


def test_a_stuck_clock_that_keeps_sending_holds_live_check_ins_up_only_until_they_settle():
    live = lane_of([row(NOW, "a")], settled=False)
    state = Merge([lane_of([row(5, "stuck")], settled=False), live], [])
    assert state.release(-inf, NOW) == []
    live.settled = 1
    assert state.release(-inf, NOW) == [row(NOW, "a")]
