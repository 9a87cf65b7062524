import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from tests.support.situations import visit
from whenwhere.common.ragged import Ragged, part
from whenwhere.forecast.history import MEETING, MEETINGS_KEPT, PUBLIC, RECORD, tidy, tidy_visits, visited_places

small = st.integers(0, 3)


@given(st.lists(st.tuples(small, small, small, st.sampled_from([0, PUBLIC]))), st.integers(1, 20))
def test_check_ins_come_out_in_order_once_each_and_only_the_latest(visits, kept):
    log = b"".join(visit(place, time, flags, detail) for time, place, detail, flags in visits)
    expected = sorted({visit[:3] for visit in visits})[-kept:]
    assert tidy(log, kept)[["time", "place", "detail"]].tolist() == expected


def test_meetings_are_bounded_apart_from_check_ins_and_are_never_taken_for_repeats():
    history = tidy(visit(7, 1) + visit(8, 1, MEETING, 2) * (MEETINGS_KEPT + 5), 10)
    assert len(history) == MEETINGS_KEPT + 1
    assert visited_places(history).tolist() == [7]


@given(st.lists(st.lists(st.tuples(small, small, st.sampled_from([0, MEETING]))), max_size=4), st.integers(1, 6))
def test_many_logs_are_tidied_as_each_would_be(people, kept):
    logs = [b"".join(visit(*record) for record in own) for own in people]
    together = tidy_visits(Ragged.of([np.frombuffer(log, RECORD) for log in logs], RECORD), kept)
    for number, alone in enumerate(tidy(log, kept) for log in logs):
        assert part(together, number).tolist() == alone[alone["flags"] & MEETING == 0].tolist()
