"""Compares what workers made of some input with what a replay makes of it."""

import json
from collections import Counter

import msgspec

from tests.support.service import wait_until
from whenwhere.offline.replay import Replay
from whenwhere.offline.simulation.phones import Handset, uploads
from whenwhere.offline.simulation.world import World
from whenwhere.settings import EngineSettings

START_S = 1_600_000_000


def simulated(people=300, days=20, **options):
    """Check-ins and friendships of a small, sociable, simulated world."""
    world = World(people, sociability=5, **options)
    check_ins = [check_in for chunk in world.check_ins(START_S, START_S + days * 86_400) for check_in in chunk]
    return check_ins, [friendship for chunk in world.friendships() for friendship in chunk]


def simulated_phones(people=40, days=4, **handset):
    """Fixes in the order in which they arrive, and friendships."""
    world = World(people, sociability=8)
    fixes = uploads(world.itineraries(START_S, START_S + days * 86_400), Handset(**{"late": 0.2} | handset))
    return list(fixes), [friendship for chunk in world.friendships() for friendship in chunk]


def late_uploads(check_ins, friendships):
    """One person in five sends everything 2 to 24 hours late."""
    delays_h = {str(user): 2 + user % 23 for user in range(0, 1000, 5)}
    return sorted(check_ins, key=lambda one: one.time + 3600 * delays_h.get(one.user_id, 0)), friendships


class Expected:
    def __init__(self, check_ins, friendships, then=(), **settings):
        replay = Replay(EngineSettings(**settings))
        replay.befriend(friendships)
        output = replay.feed([*sorted(set(check_ins)), *then])
        self.meetings, self.predictions = msgspec.to_builtins(output.meetings), output.predictions
        self.filters = {
            user: json.loads(msgspec.json.encode(person.filter))
            for user, person in replay.state.persons.items()
            if person.memory.seq
        }
        self.predictability = dict(replay.people())
        assert self.predictions, "the input makes no meeting, so a comparison would show nothing"

    def check(self, service, repeats_allowed=False, side_by_side=False, remade=False):
        """Everything, if one worker ran at a time. Workers side by side read friends' logs at their own pace.

        Where only some shards went back in time, their predictions are `remade` beside friends who are ahead.
        """
        service.wait_done()
        for topic, expected, essence in [
            ("meetings", self.meetings, _whole),
            ("predictions", self.predictions, _but_rankings if side_by_side or remade else _whole),
        ]:
            found = [essence(message) for message in service.messages(topic)]
            found, wanted = Counter(set(found) if repeats_allowed else found), Counter(map(essence, expected))
            assert found == wanted, f"{topic}: surplus {list(found - wanted)[:3]}, missing {list(wanted - found)[:3]}"
        if remade and not side_by_side:
            assert set(map(_whole, self.predictions)) <= set(map(_whole, service.messages("predictions")))
        assert {user: service.person(user)["filter"] for user in self.filters} == self.filters
        wait_until(lambda: not service.keys("state:*:stale"), "stored predictability to catch up")
        assert {user: service.person(user)["predictability"] for user in self.predictability} == self.predictability


def _whole(message):
    return json.dumps(message, sort_keys=True)


def _but_rankings(prediction):
    return _whole(prediction | {"id": None, "where": None, "with": None})
