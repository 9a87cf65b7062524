"""Faults of every kind at random moments of one long backlog. FAULTS sets how many, and SEED which."""

import os
import random
import signal
import time
from collections import Counter

import pytest

from tests.faults.launcher import ROUND, STEPS
from tests.faults.scene import STAGES, STRIDE, Backlog, wait_probe
from tests.support.service import wait_until

FAULTS = int(os.environ.get("FAULTS", 12))
SEED = int(os.environ.get("SEED", 0))
CHECK_INS_A_DAY = 700


def kill(scene, rng):
    process = rng.choice(scene.running()).process
    process.kill()
    process.wait()


def kill_in_a_commit(scene, rng):
    step = rng.choice(STEPS)
    scene.spring(rng.choice(STAGES), step, signal.SIGKILL).process.wait()


def terminate(scene, rng):
    assert rng.choice(scene.running()).stop() == 0


def freeze(scene, rng):
    zombie = scene.spring(rng.choice(STAGES), rng.choice(["worked", "committed", "sending", "sent"]), signal.SIGSTOP)
    # A newcomer is ready only once the group has given the frozen worker up.
    scene.start_worker().wait_ready()
    scene.mid_backlog()
    zombie.process.send_signal(signal.SIGCONT)


def add_worker(scene, rng):
    scene.start_worker().wait_ready()


def restart_redis(scene, rng):
    rng.choice([scene.redis_server.kill, scene.redis_server.stop])()
    time.sleep(rng.random())
    scene.redis_server.start()


def fill_redis(scene, rng):
    scene.redis.config_set("maxmemory", 1)
    scene.allow()
    wait_until(lambda: "errorstat_OOM" in scene.redis.info("errorstats"), "Redis to refuse a write")
    time.sleep(rng.random())
    scene.redis.config_set("maxmemory", 0)
    scene.redis.config_resetstat()


def lose_redis_reply(scene, rng):
    scene.lose_reply_to_commit(rng.choice(STAGES))


def lose_kafka_reply(scene, rng):
    scene.lose_reply(scene.kafka_server.proxy, rng.choice([b'"source":', b'"members":', b'"as_of":']))


def restart_kafka(scene, rng):
    rng.choice([scene.kafka_server.kill, scene.kafka_server.stop])()
    scene.allow()
    scene.kafka_server.start()


ON_WORKERS = [kill, kill_in_a_commit, terminate, freeze, add_worker]
ON_SERVERS = [restart_redis, fill_redis, lose_redis_reply, lose_kafka_reply, restart_kafka]


@pytest.fixture(scope="module")
def backlog():
    return Backlog(days=4 + FAULTS * 2 * (STRIDE + ROUND) // CHECK_INS_A_DAY)


@pytest.mark.long
@pytest.mark.timeout(600 + 60 * FAULTS)
def test_random_faults(scene):
    rng, kinds = random.Random(SEED), [kill, kill, *ON_WORKERS, *ON_SERVERS]
    # Dealt like cards, so that a long run has every kind often.
    faults = [fault for _ in range(FAULTS) for fault in rng.sample(kinds, len(kinds))][:FAULTS]
    scene.settings["kafka"] = scene.kafka_server.proxied
    scene.start_worker().wait_ready()
    for number, fault in enumerate(faults, 1):
        scene.mid_backlog()
        time.sleep(rng.random() / 20)
        print(
            f"fault {number}: {fault.__name__}, {len(scene.running())} workers, "
            f"{scene.taken_in()} of {scene.total} taken in"
        )
        workers = scene.running()
        fault(scene, rng)
        assert len(set(workers) - set(scene.running())) == (fault in (kill, kill_in_a_commit, terminate))
        if not scene.running():
            scene.start_worker().wait_ready()
        for surplus in scene.running()[3:]:
            assert surplus.stop() == 0
    scene.check(remade=True)
    for worker in scene.running():
        wait_probe(worker, "/readyz", 200)
    assert {worker.process.poll() for worker in scene.workers} <= {None, 0, -signal.SIGKILL}
    print(Counter(fault.__name__ for fault in faults))
