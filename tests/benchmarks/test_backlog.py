import pytest

pytest.importorskip("psutil", reason="needs the bench extra")

from benchmarks.backlog import work_off
from benchmarks.deployment import Deployment
from benchmarks.loads import simulated
from tests.support.servers import Redis
from whenwhere.offline.replay import Replay
from whenwhere.settings import EngineSettings


def test_a_measured_backlog_is_the_whole_job(kafka, tmp_path):
    load = simulated(300, hours=72)
    check_ins, replay = list(load.check_ins()), Replay(EngineSettings())
    replay.befriend(load.friendships())

    with Redis() as redis, Deployment(kafka, redis, tmp_path) as deployment:
        backlog = work_off(deployment, load)

    assert backlog.check_ins.messages == len(check_ins)
    assert backlog.predictions == len(replay.feed(check_ins).predictions) > 0
    assert backlog.people == len({check_in.user_id for check_in in check_ins})
    assert {"intake", "detect", "predict"} <= backlog.stages_s.keys()
