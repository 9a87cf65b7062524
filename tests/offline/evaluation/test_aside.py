import subprocess
import sys
from contextlib import suppress
from itertools import chain
from multiprocessing import active_children

import pytest
from msgspec.json import encode

from tests.support.scenes import HOUR, T
from whenwhere.offline.evaluation import aside
from whenwhere.offline.evaluation.evaluate import record
from whenwhere.offline.evaluation.windows import window_scores
from whenwhere.offline.simulation.world import World
from whenwhere.settings import EngineSettings


@pytest.fixture
def city(monkeypatch):
    monkeypatch.setattr(aside, "WORTH_A_PROCESS", 0)
    world = World(30, sociability=5)
    check_ins = list(chain.from_iterable(world.check_ins(T, T + 21 * 24 * HOUR)))
    return EngineSettings(top_places=3), check_ins, list(chain.from_iterable(world.friendships()))


def test_another_process_finds_the_same(city):
    with aside.windows_begun(*city, None) as begun:
        assert active_children()
        here = window_scores(*city, record(*city).diary, None)
        assert here["meetings"] > 20
        assert encode(here) == encode(begun())
    assert not active_children()


def test_an_error_ends_the_other_process_before_its_replay_does(city):
    with suppress(KeyError), aside.windows_begun(*city, None):
        [process] = active_children()
        raise KeyError
    assert process.exitcode < 0


def test_the_other_process_does_not_outlive_a_kill():
    script = """
import os
from whenwhere.offline.evaluation import aside
aside.WORTH_A_PROCESS = 0
with aside.windows_begun(aside.EngineSettings(), [], [], None):
    os.kill(os.getpid(), 9)
"""
    # The output ends only once every process that shares it has.
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60).returncode == -9
