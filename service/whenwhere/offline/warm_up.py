"""Runs a tiny replay, so that numba's kernels are compiled or loaded before real work waits for them."""

from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.offline.replay import Replay
from whenwhere.predictor.watchlist import Watchlist
from whenwhere.settings import EngineSettings


def warm_up(settings: EngineSettings) -> None:
    replay, people = Replay(settings), "abc"
    replay.befriend([Friendship("a", "b"), Friendship("a", "c")])
    replay.feed([CheckIn(86_400.0 * day, user, 10.0, 10.0) for day in (3, 2, 4, 5, 5.9) for user in people])
    replay.feed([CheckIn(86_400.0 * 4.5, user, 10.0, 10.0) for user in people])
    if settings.model == "adaptive":
        replay.answerer().ask("a", "b", 86_400.0 * 6, 86_400.0 * 7, 86_400.0 * 6)
    Watchlist().elsewhere([])
    replay.erase(people)
