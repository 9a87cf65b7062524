"""Small hand-placed scenes, run through the replay engine."""

from datetime import datetime
from itertools import combinations

import numpy as np

from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.offline.replay import Replay
from whenwhere.settings import EngineSettings

T = 1_600_000_000.0
HOUR = 3600
METRE = 1 / 111_195


def at(seconds, user, north_m=0, area="", venue=""):
    """A check-in on one street, `seconds` into the scene."""
    return CheckIn(T + seconds, user, 30 + north_m * METRE, -97.0, venue, area, "check_in")


def fixes(user, *halts, every_s=300, **fields):
    """What a phone reports of halts (from, until, metres north), between which it moves at an even pace."""
    times, norths = [time for halt in halts for time in halt[:2]], [halt[2] for halt in halts for _ in "ab"]
    steps = np.arange(times[0], times[-1] + 1, every_s)
    rows = zip(steps.tolist(), np.interp(steps, times, norths).tolist(), strict=True)
    return [CheckIn(T + seconds, user, 30 + north_m * METRE, -97.0, **fields) for seconds, north_m in rows]


def all_friends(users):
    return [Friendship(a, b) for a, b in combinations(users, 2)]


def epoch(text):
    return datetime.fromisoformat(text).timestamp()


def replay_of(friendships, **settings):
    replay = Replay(EngineSettings(**settings))
    replay.befriend(friendships)
    return replay


def ended(check_ins, friendships, **settings):
    """The `ended` message of every meeting, with the check-ins applied in the order given."""
    replay = replay_of(friendships, **settings)
    messages = replay.feed(check_ins).meetings + replay.finish().meetings
    return [message for message in messages if message["status"] == "ended"]


def memberships(check_ins, friendships, **settings):
    return sorted(
        (member["user_id"], epoch(member["at"]), epoch(meeting["start"]))
        for meeting in ended(check_ins, friendships, **settings)
        for member in meeting["members"]
    )


def who_met(check_ins, friendships, **settings):
    """Each meeting as {member: seconds into the scene at which they became one}."""
    return [
        {member["user_id"]: epoch(member["at"]) - T for member in meeting["members"]}
        for meeting in ended(check_ins, friendships, **settings)
    ]
