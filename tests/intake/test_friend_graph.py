from collections import defaultdict
from itertools import permutations
from math import inf
from unittest.mock import patch

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support.scenes import T, at, who_met
from whenwhere.common.table import nothing_stored
from whenwhere.intake import friend_graph
from whenwhere.intake.friend_graph import FriendGraph, SentFriendship
from whenwhere.messages.friend_lists import friends_at
from whenwhere.messages.inputs import Friendship


def change(active, time=None, sent=1000, offset=0):
    return SentFriendship(Friendship("a", "b", active, time), sent, offset)


def timeline(changes, times, reached=-inf):
    graph = FriendGraph(nothing_stored)
    for one in changes:
        graph.update([one], reached)
    assert all(bool(friends_at(graph.lists["a"], t)) == bool(friends_at(graph.lists["b"], t)) for t in times)
    return [friends_at(graph.lists["a"], time) == ["b"] for time in times]


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([change(True, 10), change(False, 20), change(True, 30)], [False, True, False, True, True]),
        ([change(True), change(False, 20)], [True, True, False, False, False]),
        ([change(True, 10, sent=2), change(False, 10, sent=1)], [False, True, True, True, True]),
        ([change(True, offset=1), change(False, offset=2)], [False] * 5),
        ([change(False, sent=1, offset=9), change(True, sent=2)], [True] * 5),
        # As a rebuild sees a friendship that was begun with a date and later ended without one.
        ([change(True, 10, sent=10), change(False, sent=30)], [False, True, True, False, False]),
    ],
)
def test_the_latest_change_wins_whatever_the_order_of_arrival(changes, expected):
    for order in permutations(changes):
        assert timeline(order, [5, 10, 25, 35, 5000]) == expected


def test_an_undated_change_applies_on_arrival():
    assert timeline([change(True, 10), change(False)], [25], reached=20) == [False]


def test_only_friends_at_the_time_meet():
    check_ins = [at(day * 86_400, user) for day in range(3) for user in "ab"]
    friendships = [Friendship("a", "b", True, T + 1), Friendship("b", "a", False, T + 2 * 86_400)]
    assert who_met(check_ins, friendships) == [{"a": 86_400, "b": 86_400}]


def test_a_self_friendship_is_ignored():
    assert who_met([at(0, "a"), at(1, "a")], [Friendship("a", "a")]) == []


def test_friendships_past_the_limit_are_refused_and_the_rest_stand(monkeypatch):
    monkeypatch.setattr(friend_graph, "MAX_FRIENDS", 2)
    graph = FriendGraph(nothing_stored)
    assert graph.update([SentFriendship(Friendship(friend, "a")) for friend in "bcdb"], -inf) == [2]
    assert friends_at(graph.lists["a"], 0) == ["b", "c"]


def test_erasing_a_person_leaves_no_trace_of_present_or_past_friendships():
    graph = FriendGraph(nothing_stored)
    graph.update(
        [
            SentFriendship(Friendship("gone", "a")),
            SentFriendship(Friendship("gone", "b", False, 5)),
            SentFriendship(Friendship("a", "b")),
        ],
        0,
    )
    assert sorted(graph.erase(["gone"])["gone"]) == ["a", "b"]
    stored = [(key, value) for table in graph.flush().values() for key, value in table.items() if value]
    assert len(stored) == 4
    assert "gone" not in repr(stored)


class Stored:
    """A graph over tables that are written after each call, as the worker's are."""

    def __init__(self):
        self.tables, self.written_bytes = defaultdict(dict), 0

    def read(self, table, keys):
        return [self.tables[table].get(key) for key in keys]

    def do(self, action):
        action(graph := FriendGraph(self.read))
        writes = graph.flush()
        self.written_bytes = sum(len(value) for values in writes.values() for value in values.values())
        for table, values in writes.items():
            self.tables[table] = {key: value for key, value in (self.tables[table] | values).items() if value}


people = st.sampled_from("aaabcdefghijklmnop")
steps = (
    st.lists(st.builds(Friendship, people, people, st.booleans(), st.none() | st.integers(0, 9)), max_size=30) | people
)


@given(st.lists(steps, max_size=8))
def test_pages_change_nothing(steps):
    def outcome(page_friends):
        stored = Stored()
        with patch.object(friend_graph, "PAGE_FRIENDS", page_friends):
            for step in steps:
                if isinstance(step, str):
                    stored.do(lambda graph, step=step: graph.erase([step]))
                else:
                    stored.do(lambda graph, step=step: graph.update(list(map(SentFriendship, step)), 0))
        graph, everyone = FriendGraph(stored.read), "abcdefghijklmnop"
        found = graph.logs(everyone), [friends_at(graph.lists[user], time) for user in everyone for time in (-1, 5, 10)]
        stored.do(lambda graph: graph.erase(everyone))
        assert not any(stored.tables.values())
        return found

    assert outcome(1) == outcome(1000)


def test_a_change_writes_no_more_for_someone_with_fifty_thousand_friends():
    def written_bytes(friends):
        stored = Stored()
        stored.do(
            lambda graph: graph.update([SentFriendship(Friendship("star", str(n), True, n)) for n in range(friends)], 0)
        )
        stored.do(lambda graph: graph.update([SentFriendship(Friendship("star", "new", True, 5))], 0))
        added = stored.written_bytes
        stored.do(lambda graph: graph.erase(["7"]))
        assert len(friends_at(FriendGraph(stored.read).lists["star"], 1e9)) == friends
        return max(added, stored.written_bytes)

    assert written_bytes(49_000) < 1.5 * written_bytes(100)
