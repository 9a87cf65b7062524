"""Redis Cluster: three primaries, each with a replica."""

import json
import re
import signal
import subprocess
import time
from itertools import zip_longest

import pytest
from redis.crc import key_slot

from tests.faults.proxy import Proxy
from tests.faults.scene import PASSWORD, Scene
from tests.runtime.test_rights import MANUAL
from tests.support.cluster import Cluster, ask
from tests.support.servers import HOST, Redis
from tests.support.service import wait_until
from whenwhere.runtime.storage.keys import TAGS


@pytest.fixture
def cluster():
    with Cluster(PASSWORD) as started:
        yield started


@pytest.fixture
def scene(fragile_kafka, cluster, backlog, tmp_path):
    with Proxy(cluster.port) as proxy, Scene(fragile_kafka, cluster, proxy, backlog, tmp_path) as scene:
        scene.use_cluster()
        scene.create_topics(checkins=3, friendships=1)
        scene.publish()
        yield scene


def test_people_are_spread_evenly_and_every_command_works(scene, cluster):
    rules = f"{re.search(r'^write: +(.*)$', MANUAL, re.MULTILINE)[1]} {re.search(r'also need `(.*)`', MANUAL)[1]}"
    for node in cluster.nodes:
        node.client().execute_command(
            "ACL SETUSER", "limited", "on", ">secret", *rules.replace("whenwhere", scene.key_prefix).split()
        )
    worker = scene.start_worker(redis=f"redis://limited:secret@{HOST}:{cluster.port}")
    scene.check(repeats_allowed=False)
    for kind in "log", "user":
        held = [len(node.client().keys(f"*:{kind}:*")) for node in cluster.primaries]
        assert max(held) < 1.25 * sum(held) / len(held)

    user = scene.backlog.expected.predictions[0]["user_id"]
    assert json.loads(scene.command("export", user).stdout)["meetings"]
    assert f"{scene.total:,}" in scene.command("status").stdout
    assert scene.command("migrate").stdout == "The stored state is current.\n"
    assert scene.command("forget", user).returncode == 0
    assert not scene.holds(user)
    assert worker.stop() == 0
    assert scene.command("rebuild", "--yes").returncode == 0
    assert len(scene.keys("*")) == len(["meta", "erased"])


@pytest.mark.parametrize("victim", range(3))
def test_a_primary_is_killed_whose_replica_was_behind(scene, cluster, victim):
    primary, replica = cluster.primaries[victim], cluster.replicas[victim].client()
    worker = scene.start_worker()
    scene.run_to_gate()
    # With the wrong password it cannot follow any further.
    replica.config_set("masterauth", "wrong")
    primary.client().client_kill_filter(_type="replica")
    scene.run_to_gate()
    scene.run_to_gate()
    assert replica.dbsize() < primary.client().dbsize()
    scene.mid_backlog()
    primary.kill()
    wait_until(lambda: replica.info()["role"] == "master", "the failover")
    living = [node for node in cluster.nodes if node is not primary]
    wait_until(lambda: all(ask(node, "NODES").count(b"slave") == 2 for node in living), "the others to hear of it")
    wait_until(lambda: all(b"cluster_state:ok" in ask(node, "INFO") for node in living), "the cluster")
    scene.redis.nodes_manager.initialize()
    scene.check(remade=True)
    assert scene.running() == [worker]


def test_a_worker_is_killed_when_only_some_nodes_have_its_commit(scene):
    scene.settings["session_timeout_s"] = 1
    for stage in "detect", "predict":
        scene.spring(stage, "half-committed", signal.SIGKILL, start=scene.start_worker).process.wait()
    scene.start_worker()
    scene.check(remade=True)


def test_copies_that_a_replica_never_got_are_made_again_on_a_quiet_stream(scene, cluster):
    primary, replica = cluster.primaries[1], cluster.replicas[1].client()
    scene.start_worker()
    scene.run_to_gate()
    replica.config_set("masterauth", "wrong")
    primary.client().client_kill_filter(_type="replica")
    scene.check()
    erased = next(key for key in replica.keys("*:user:*")).decode().partition("{")[2][:-1]
    assert scene.command("forget", erased).returncode == 0
    scene.wait_done()
    wait_until(lambda: not scene.keys("state:*:stale"), "spare-time work")
    before = {user: scene.person(user) for user in scene.backlog.expected.predictability}
    primary.kill()
    wait_until(lambda: replica.info()["role"] == "master", "the failover")
    time.sleep(1)
    scene.redis.nodes_manager.initialize()

    # A prediction that is made again knows nothing of the erased friend, and so needs no revision.
    revised = dict.fromkeys(["log_rates", "utc_offset_s", "turns", "unexplained"])

    def essence(people):
        return {
            user: (one.get("filter", {}) | revised, one.get("predictability"), one.get("prediction", {}).get("seq"))
            for user, one in people.items()
        }

    wait_until(lambda: essence({user: scene.person(user) for user in before}) == essence(before), "the copies", 60)
    assert not scene.holds(erased)


def test_state_is_copied_from_a_single_redis_as_the_manual_says(scene, cluster):
    with Redis() as single:
        worker = scene.start_worker(redis=single.url)
        scene.allow()
        wait_until(lambda: scene.messages("predictions"), "a prediction")
        assert worker.stop() == 0
        words = f"--cluster import {HOST}:{cluster.port} --cluster-from {HOST}:{single.port} --cluster-copy"
        subprocess.run(["redis-cli", "-a", PASSWORD, *words.split()], check=True, capture_output=True)
    assert min(map(scene.redis.ttl, scene.keys("log:*"))) > 0
    scene.start_worker()
    scene.check(repeats_allowed=False)


def test_slots_move_while_workers_run(scene, cluster):
    workers = [scene.start_worker(), scene.start_worker()]
    scene.run_to_gate()
    keys = [*TAGS[::6], "{intake}", scene.store.keys.meta, *(key.decode() for key in scene.keys("user:*")[:20])]
    moves = []
    for slot in {key_slot(key.encode()) for key in keys}:
        owner = [node.port for node in cluster.primaries].index(scene.redis.nodes_manager.get_node_from_slot(slot).port)
        moves.append(cluster.move_keys(slot, cluster.primaries[owner], cluster.primaries[owner - 1]))
    for number, _ in enumerate(zip_longest(*moves)):
        if number < 5:
            scene.allow()
        time.sleep(0.2)
    scene.check()
    assert scene.running() == workers
