import pytest
from msgspec.structs import replace

from tests.support.scenes import HOUR, all_friends, at, replay_of

DAY = 24 * HOUR


def named(seconds, user, venue, name, category="bar"):
    return replace(at(seconds, user, venue=venue), venue_name=name, venue_category=category)


def labels(records, **settings):
    """Of the meeting that `a` and `b` then have there, and of their first predicted place."""
    meeting = [at(30 * DAY, user, venue="v") for user in "ab"]
    [place, *_] = replay_of(all_friends("ab"), **settings).feed(records + meeting).predictions[0]["where"]
    return place["name"], place["category"]


def crowd(venue, name, people):
    return [named(day * DAY + len(name), f"{venue} {day}", venue, name) for day in range(people)]


@pytest.mark.parametrize("places", ["cells", "venues"])
def test_a_meeting_has_the_name_that_a_member_gave(places):
    records = [at(0, "a", venue="v"), named(60, "b", "v", "Zinc")]
    replay = replay_of(all_friends("ab"), places=places)
    messages = replay.feed(records).meetings + replay.finish().meetings
    assert [(one["name"], one["category"]) for one in messages] == [("Zinc", "bar")] * 2


def test_a_venues_latest_name_wins_even_if_an_older_comes_late():
    records = [named(0, "c", "v", "Old"), named(DAY, "c", "v", "New", ""), named(HOUR, "d", "v", "Old")]
    assert labels(records, places="venues") == ("New", "bar")


def test_a_cell_takes_the_name_of_its_best_known_public_venue():
    assert labels(sorted(crowd("small", "Zinc", 6) + crowd("large", "Le Dôme", 9))) == ("Le Dôme", "bar")


def test_a_private_venue_leaves_its_cell_the_name_of_its_town():
    flat = [named(day * DAY, "c", "flat", "Chez Cy", "home") for day in range(20)]
    assert labels(flat) == ("Smithville", None)
    assert labels(sorted(flat + crowd("small", "Zinc", 6))) == ("Zinc", "bar")


def test_a_name_goes_with_its_only_visitor():
    replay = replay_of([], places="venues")
    replay.feed([named(0, "c", "flat", "Chez Cy")])
    replay.erase("c")
    assert not any(b"Chez Cy" in value for value in replay._intake.flush()["names"].values())
