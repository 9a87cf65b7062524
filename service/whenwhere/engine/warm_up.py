"""Runs a tiny replay, so that numba's kernels are compiled or loaded before real work waits for them."""

from whenwhere.engine.replay import Replay
from whenwhere.settings import EngineSettings


def warm_up(settings: EngineSettings) -> None:
    replay, people = Replay(settings), "abc"
    replay.befriend([("a", "b", True, None), ("a", "c", True, None)])
    replay.feed([(86_400.0 * day, user, 10.0, 10.0, "", "") for day in (3, 2, 4, 5) for user in people])
