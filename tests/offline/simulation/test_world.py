from collections import Counter
from datetime import datetime
from itertools import chain

import pytest
from msgspec.structs import astuple, replace

from whenwhere.messages.inputs import parse_check_in
from whenwhere.offline.replay import Replay
from whenwhere.offline.simulation.cities import ZONE
from whenwhere.offline.simulation.world import CHUNK, World
from whenwhere.settings import EngineSettings

START_S = 1_700_000_000
DAY_S = 86_400


def span(world, first_day, last_day):
    return list(chain.from_iterable(world.check_ins(START_S + first_day * DAY_S, START_S + last_day * DAY_S)))


def test_the_seed_decides_everything():
    def messages(seed):
        world = World(200, seed=seed)
        return list(world.friendships()), span(world, 0, 1)

    assert messages(1) == messages(1)
    assert all(one != other for one, other in zip(messages(1), messages(2), strict=True))


def test_naming_the_venues_changes_nothing_else():
    named = span(World(200, venue_names=True), 0, 1)
    assert [replace(one, venue_name="", venue_category="") for one in named] == span(World(200), 0, 1)
    venues = {(one.venue_id, one.venue_name) for one in named}
    assert len(venues) == len(dict(venues)) == len({name for _, name in venues}) > 20
    assert dict(venues)[""] == ""


def test_adjoining_spans_add_up():
    world = World(2000, sociability=5)
    assert span(world, 0, 0.12) + span(world, 0.12, 1) == span(world, 0, 1)


def test_a_large_world_comes_sorted_in_bounded_chunks():
    chunks = list(World(200_000).check_ins(START_S, START_S + 7200))
    check_ins = list(chain.from_iterable(chunks))
    assert len(chunks) > 3
    assert max(map(len, chunks)) < 1.2 * CHUNK
    assert check_ins == sorted(check_ins)
    assert START_S <= check_ins[0].time < check_ins[-1].time < START_S + 7200


def test_check_ins_are_valid_and_each_person_stays_in_one_area():
    check_ins = span(World(300, cities=3, areas=True), 0, 3)
    for check_in in check_ins:
        fields = zip(("time", "user_id", "lat", "lon", "venue_id", "area", "kind"), astuple(check_in), strict=False)
        assert parse_check_in(dict(fields)) == check_in
    homes = {(one.user_id, one.area) for one in check_ins}
    assert len(homes) == len(dict(homes))
    assert set(dict(homes).values()) == {"city-0", "city-1", "city-2"}


def test_the_city_sleeps_at_night():
    hours = Counter(datetime.fromtimestamp(one.time, ZONE).hour for one in span(World(500), 0, 7))
    assert hours[12] > 20 * hours[4]


def test_friend_counts_have_a_heavy_tail():
    pairs = [(one, other) for chunk in World(20_000).friendships() for one, other, *_ in chunk]
    assert len({frozenset(pair) for pair in pairs if pair[0] != pair[1]}) == len(pairs)
    counts = sorted(Counter(chain.from_iterable(pairs)).values())
    assert 5 <= counts[len(counts) // 2] <= 12
    assert counts[-1] > 300


def test_a_city_needs_people():
    with pytest.raises(ValueError, match="at least one person"):
        World(2, cities=3)


def test_about_as_many_check_ins_lead_to_meetings_as_in_real_data():
    world, replay = World(1000), Replay(EngineSettings())
    replay.befriend(chain.from_iterable(world.friendships()))
    check_ins = span(world, 0, 7)
    memberships = len(replay.feed(check_ins).predictions) + len(replay.finish().predictions)
    assert 0.05 < memberships / len(check_ins) < 0.09
