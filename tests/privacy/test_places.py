"""A prediction gives away nobody's home."""

from collections import Counter, defaultdict, deque
from itertools import count

import pytest
from msgspec.structs import astuple

from tests.support.equality import START_S
from tests.support.scenes import HOUR, all_friends, at, epoch, replay_of
from whenwhere.offline.simulation.world import World

DAY = 24 * HOUR
HOME, CLINIC, BAR, FLAT = 2000, 3000, 4000, 8000
"""Metres along the street."""
END = 40 * DAY


def visits(user, north_m, days, hour=12):
    return [at(day * DAY + hour * HOUR, user, north_m, venue=f"venue {north_m}") for day in days]


def crowd(north_m, days=range(8), people=40):
    """Strangers to everyone, who all come on each of these days."""
    return [visit for number in range(people) for visit in visits(f"stranger {number}", north_m, days)]


def errands(user, number=60):
    return [at(i * HOUR, user, 50_000 + 1000 * i, venue=f"{user}'s errand {i}") for i in range(number)]


def place_id(replay, north_m):
    return replay.places.describe(replay.places.locate(*astuple(at(0, "", north_m, venue=f"venue {north_m}"))[2:5]))[0]


def listed(check_ins, settings, friendships=(), places=(HOME, CLINIC, BAR, FLAT)):
    """Which of `places` are in my prediction when I meet my friend at the end."""
    replay = replay_of([*all_friends(["me", "friend"]), *friendships], **settings)
    replay.feed(sorted(check_ins))
    [mine] = [p for p in replay.feed([at(END, "friend"), at(END, "me")]).predictions if p["user_id"] == "me"]
    return [north_m for north_m in places if place_id(replay, north_m) in [one["place_id"] for one in mine["where"]]]


def test_a_public_place_where_a_friend_has_been_is_listed(settings):
    assert listed(crowd(BAR) + errands("friend") + visits("friend", BAR, [20]), settings) == [BAR]


@pytest.mark.parametrize("busy", [False, True], ids=["two strangers have been there", "in busy cells"])
def test_a_friends_home_and_clinic_are_not(settings, busy):
    routine = visits("friend", HOME, range(10, 38), hour=22) + visits("friend", CLINIC, range(10, 38, 7))
    others = crowd(HOME) + crowd(CLINIC) if busy else crowd(HOME, [1], 2) + crowd(CLINIC, [2], 2)
    assert listed(routine + others + errands("friend"), settings) == []


def test_nor_is_the_one_place_of_a_friend_who_has_only_just_joined(settings):
    assert listed(crowd(HOME) + visits("friend", HOME, [39]), settings) == []


@pytest.mark.parametrize(
    ("people", "days"), [(3, [30]), (25, [30]), (8, range(2, 38, 7))], ids=["three friends", "a party", "a weekly game"]
)
def test_friends_who_meet_in_a_flat_do_not_make_it_public(settings, people, days):
    guests = [f"guest {number}" for number in range(people)]
    meetings = [visit for guest in guests for visit in visits(guest, FLAT, days, hour=23.99)]
    lives_there = visits("guest 0", FLAT, [0, 1]) + visits("plumber", FLAT, [20])
    dropped_by = errands("friend") + visits("friend", FLAT, days[-1:], hour=24.2)
    assert listed(meetings + lives_there + dropped_by, settings, all_friends(guests)) == []


def test_a_place_is_withdrawn_when_someone_comes_to_make_most_of_its_visits(settings):
    shop = crowd(FLAT, range(6), 8) + errands("friend") + visits("friend", FLAT, [7])
    shop += visits("a", FLAT, [8]) + visits("b", FLAT, [8])
    moved_in = [visit for hour in (7, 13, 22) for visit in visits("resident", FLAT, range(10, 38), hour)]
    assert listed(shop, settings, all_friends("ab")) == [FLAT]
    assert listed(shop + moved_in, settings, all_friends("ab")) == []
    assert listed(shop + moved_in + crowd(FLAT, [38, 39], 100), settings, all_friends("ab")) == [FLAT]


@pytest.mark.parametrize("busy", [False, True])
@pytest.mark.parametrize("first", ["friend", "me"])
def test_meeting_from_a_cafe_near_a_friends_home_does_not_make_it_my_place(settings, first, busy):
    replay = replay_of(all_friends(["me", "friend"]), **settings)
    # From the first home that has a border between it and a café 90 m away.
    home = next(north_m for north_m in count(HOME, 20) if place_id(replay, north_m) != place_id(replay, north_m + 90))
    hours = {"friend": 19.1, "me": 19.1, first: 19}
    evenings = visits("friend", home, range(10, 15), hours["friend"]) + visits(
        "me", home + 90, range(10, 15), hours["me"]
    )
    predictions = replay.feed(sorted(evenings + crowd(home) * busy)).predictions
    mine = [[one["place_id"] for one in p["where"]] for p in predictions if p["user_id"] == "me"]
    assert mine == [[place_id(replay, home + 90)]] * 5


@pytest.mark.parametrize("seed", [1, 2])
def test_the_guarantee_holds_in_a_simulated_city_whose_homes_are_known(settings, seed):
    world = World(200, sociability=2, seed=seed)
    check_ins = [check_in for chunk in world.check_ins(START_S, START_S + 25 * DAY) for check_in in chunk]
    friendships = [friendship for chunk in world.friendships() for friendship in chunk]
    replay = replay_of(friendships, **settings)
    predictions = replay.feed(check_ins).predictions
    _, _, lats, lons, venues, *_ = zip(*map(astuple, check_ins), strict=True)
    places = [place for place, *_ in replay.places.describe_all(replay.places.locate_all(lats, lons, venues))]
    friends = defaultdict(set)
    for user, friend, *_ in friendships:
        friends[user].add(friend)
        friends[friend].add(user)

    # A model reads at least a friend's latest 128 records, of which no more than half are meetings.
    visitors, days, lately = defaultdict(Counter), defaultdict(set), defaultdict(lambda: deque(maxlen=64))

    def lives_in(place, user):
        return len({day for home, day in lately[user] if home == place}) >= 3

    unread, new_places, homes_in_public_places = list(zip(map(astuple, check_ins), places, strict=True))[::-1], 0, 0
    for prediction in predictions:
        while unread and unread[-1][0][0] <= epoch(prediction["as_of"]):
            (time, user, _, _, venue, *_), place = unread.pop()
            visitors[place][user] += 1
            days[place].add(time // DAY)
            # The simulation names a venue everywhere but at home.
            lately[user].append((None if venue else place, time // DAY))
        me = prediction["user_id"]
        for place, reason in ((one["place_id"], one["reason"]) for one in prediction["where"]):
            if me not in (there := visitors[place]):
                new_places += 1
                assert (len(there) >= 5, len(days[place]) >= 3, max(there.values()) * 2 <= there.total()) == (True,) * 3
                residents = {friend for friend in friends[me] & there.keys() if lives_in(place, friend)}
                homes_in_public_places += bool(residents)
                assert reason != "friends" or (there.keys() & friends[me]) - residents
    assert new_places > 1000
    assert homes_in_public_places or settings.get("places") == "venues", "no home put the rule to the test"
