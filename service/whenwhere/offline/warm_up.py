"""Runs a tiny replay, so that numba's kernels are compiled or loaded before real work waits for them."""

from whenwhere.forecast.history import has_been_to
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.offline.replay import Replay
from whenwhere.predictor.watchlist import Watchlist
from whenwhere.settings import EngineSettings


def warm_up(settings: EngineSettings) -> None:
    replay = rehearse(Replay(settings))
    if settings.model == "adaptive":
        replay.answerer().ask("a", "b", 86_400.0 * 26, 86_400.0 * 27, 86_400.0 * 26)


def rehearse(replay: Replay) -> Replay:
    people, passers_by = "abc", "defghijklmno"
    replay.befriend([Friendship("a", friend) for friend in people[1:] + passers_by])
    replay.feed([CheckIn(86_400.0 * day, user, 10.0, 10.0) for day, user in enumerate(passers_by)])
    replay.feed([CheckIn(86_400.0 * day, user, 10.0, 10.0) for day in (21, 23, 22, 24, 25, 25.9) for user in people])
    replay.feed([CheckIn(86_400.0 * 24.5, user, 10.0, 10.0) for user in people])
    replay.feed([CheckIn(86_400.0 * 26 + 60 * minute, "p", 10.0, 10.0) for minute in range(3)])
    replay.erase("d")
    Watchlist().elsewhere([])
    has_been_to(replay.state.peek("a"), 0)
    return replay
