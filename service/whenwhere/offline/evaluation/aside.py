"""The windows are scored in a replay of their own, which a second process can run beside the first."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import active_children, get_context, parent_process
from signal import SIG_IGN, SIGINT, signal
from threading import Thread
from typing import Any

import msgspec

from whenwhere.common.tuning import tune_process
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.offline.evaluation.windows import window_scores
from whenwhere.offline.questions import Diary
from whenwhere.offline.replay import Replay
from whenwhere.settings import EngineSettings

WORTH_A_PROCESS = 20_000
"""Fewer check-ins are replayed in the time that it takes to start one."""


@contextmanager
def windows_begun(
    settings: EngineSettings, check_ins: Sequence[CheckIn], friendships: list[Friendship], since_s: float | None
) -> Iterator[Callable[[], dict[str, Any]] | None]:
    """Gives the call that returns their scores, unless the data is small.

    The process imports the main module again, which a script without a guard would not survive.
    """
    if len(check_ins) < WORTH_A_PROCESS:
        yield None
        return
    with ProcessPoolExecutor(1, get_context("spawn"), _start) as pool:
        rows = msgspec.msgpack.encode(check_ins)
        scores = pool.submit(_scores, settings, rows, friendships, since_s)
        try:
            yield scores.result
        finally:
            # Leaving the pool would wait for a replay that an error has made pointless.
            for process in () if scores.done() else active_children():
                process.kill()


def _start() -> None:
    tune_process()
    signal(SIGINT, SIG_IGN)
    Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    """If that is killed, a pool's process would wait for more work for ever."""
    if parent := parent_process():
        parent.join()
        os._exit(1)


def _scores(
    settings: EngineSettings, rows: bytes, friendships: list[Friendship], since_s: float | None
) -> dict[str, Any]:
    check_ins, replay = msgspec.msgpack.decode(rows, type=list[CheckIn]), Replay(settings)
    replay.befriend(friendships)
    diary = Diary(replay.meetings_of(check_ins))
    return window_scores(settings, check_ins, friendships, diary, since_s)
