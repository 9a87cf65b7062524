"""Snapshots, replicas, `rebuild`, and loading history beside a live service."""

import csv
import time

import pytest
from confluent_kafka import OFFSET_END, TopicPartition
from confluent_kafka.admin import ConfigResource, OffsetSpec

from tests.faults.scene import PASSWORD, Scene, last_words
from tests.support.equality import Expected
from tests.support.servers import HOST, Redis
from tests.support.service import wait_until

DAY_MS = 86_400_000


@pytest.mark.parametrize("redis_config", [{"appendonly": "no"}], ids=["snapshots only"])
@pytest.mark.parametrize("left_running", [False, True], ids=["workers stopped", "workers left running"])
def test_resuming_from_a_restored_snapshot(scene, left_running):
    workers = [scene.start_worker(), scene.start_worker()]
    scene.mid_backlog()
    scene.redis.save()
    saved_by = scene.taken_in()
    scene.run_to_gate()
    scene.mid_backlog()
    if not left_running:
        assert [worker.stop() for worker in workers] == [0, 0]
    assert scene.taken_in() > saved_by
    scene.redis_server.kill()
    gate, scene.controls.gate.value = scene.controls.gate.value, 0
    scene.redis_server.start()
    assert 0 < scene.taken_in() <= saved_by < gate
    if not left_running:
        workers = [scene.start_worker()]
    scene.check()
    assert scene.running() == workers


@pytest.mark.parametrize("left_running", [False, True], ids=["workers stopped", "workers left running"])
def test_resuming_from_a_promoted_replica_that_was_behind(scene, left_running):
    primary = scene.redis_server
    with Redis({"replicaof": f"{HOST} {primary.port}", "masterauth": PASSWORD, "requirepass": PASSWORD}) as replica:
        client, following = replica.client(), scene.store_on(replica)
        workers = [scene.start_worker(), scene.start_worker()]
        wait_until(lambda: client.info()["master_link_status"] == "up", "the replica")
        scene.mid_backlog()
        wait_until(lambda: following.counts()["check_ins"], "the replica to follow")
        client.replicaof("NO", "ONE")
        scene.run_to_gate()
        scene.mid_backlog()
        assert following.counts()["check_ins"] < scene.taken_in()
        if not left_running:
            assert [worker.stop() for worker in workers] == [0, 0]
        # As in a failover by name: the old primary becomes a replica, and keeps its connections.
        scene.redis_proxy.target_port = replica.port
        scene.redis.config_set("masterauth", PASSWORD)
        scene.redis.replicaof(HOST, replica.port)
        wait_until(
            lambda: primary.is_ready() and primary.client().info()["master_link_status"] == "up",
            "the old primary to follow",
        )
        if not left_running:
            workers = [scene.start_worker()]
        scene.check()
        assert scene.running() == workers


@pytest.mark.parametrize("redis_config", [{"appendonly": "no"}], ids=["snapshots only"])
def test_person_erased_after_a_snapshot_is_erased_again_when_it_is_restored(scene):
    erased = scene.backlog.expected.predictions[0]["user_id"]
    scene.start_worker()
    scene.run_to_gate()
    assert scene.person(erased)["prediction"]
    scene.redis.save()
    scene.produce("erasures", [{"user_id": erased}])
    scene.run_to_gate()
    assert not scene.person(erased)
    scene.redis_server.kill()
    scene.redis_server.start()
    scene.finish()
    assert not scene.holds(erased)
    assert [value for user, value in scene.records("predictions") if user == erased][-2:] == [None, None]


def test_rebuild_refuses_running_workers_and_wrong_topics(scene):
    scene.start_worker()
    scene.mid_backlog()
    scene.create_topics(**{"new-checkins": 1})
    for prefix, remedy in (
        ("", "Stop them all"),
        ("new-", "Stop them all"),
        ("typo-", "Correct --kafka or --topic-prefix"),
    ):
        refused = scene.command("rebuild", "--yes", topic_prefix=scene.topic_prefix + prefix)
        assert refused.returncode == 1
        assert remedy in refused.stderr
    assert scene.taken_in() > 0


def test_rebuild_after_lost_data(scene):
    worker = scene.start_worker()
    scene.run_to_gate()
    scene.redis.flushall()
    last_words(worker)
    rebuilt = scene.command("rebuild", "--yes")
    assert rebuilt.returncode == 0, rebuilt.stderr
    assert f"checkins holds {scene.total:,} messages, the oldest written at 20" in rebuilt.stdout
    assert set(scene.last_seqs().values()) == {None}
    scene.start_worker()
    scene.finish()
    assert {user: scene.person(user)["filter"] for user in scene.last_seqs()} == scene.backlog.expected.filters
    assert dict(scene.records("predictions")) == {user: scene.person(user)["prediction"] for user in scene.last_seqs()}


def test_rebuild_under_new_settings_keeps_erased_people_erased_and_leaves_other_prefixes_alone(scene):
    erased = scene.backlog.expected.predictions[0]["user_id"]
    worker = scene.start_worker()
    scene.run_to_gate()
    scene.produce("erasures", [{"user_id": erased}])
    scene.run_to_gate()
    wait_until(lambda: scene.last_seqs().get(erased, 0) is None, "the tombstone")
    assert worker.stop() == 0
    # Only Redis now remembers the erasure.
    scene.delete_records(TopicPartition(f"{scene.topic_prefix}erasures", 0, OFFSET_END))
    others = {
        f"{scene.key_prefix}{rest}": "kept" for rest in ["2:user:{1}", ":eu:user:{1}", ":eu:state:meta", ":notes"]
    }
    scene.redis.mset(others)

    declined = scene.command("rebuild", stdin="n\n")
    assert declined.returncode == 1
    assert "erasures holds 0 messages; 1 earlier ones are gone" in declined.stdout
    assert scene.taken_in() > 0
    assert scene.command("rebuild", stdin="y\n").returncode == 0
    assert scene.taken_in() == 0

    scene.start_worker(h3_resolution=8)
    scene.finish()
    check_ins = [check_in for check_in in scene.backlog.check_ins if check_in.user_id != erased]
    friendships = [friendship for friendship in scene.backlog.friendships if erased not in friendship[:2]]
    filters = Expected(check_ins, friendships, h3_resolution=8).filters
    assert {user: scene.person(user)["filter"] for user in filters} == filters
    assert scene.taken_in() == len(check_ins)
    assert not scene.holds(erased)
    assert scene.last_seqs()[erased] is None
    assert scene.redis.mget(list(others)) == [b"kept"] * len(others)


def test_interrupted_rebuild_stops_workers_until_it_is_run_again(scene):
    scene.redis.hset(scene.store.keys.meta, "rebuilding", 1)
    assert "A rebuild has not finished" in last_words(scene.start_worker())
    assert scene.command("rebuild", "--yes").returncode == 0
    scene.start_worker().wait_ready()


def test_history_is_refused_by_a_live_service_and_loads_under_new_prefixes(empty_scene, tmp_path):
    live, backlog = empty_scene, empty_scene.backlog
    half = next(
        i for i in range(live.total // 2, live.total) if backlog.check_ins[i - 1].time < backlog.check_ins[i].time
    )
    history = _write(tmp_path / "history.csv", [check_in.message() for check_in in backlog.check_ins[:half]])
    friends = _write(tmp_path / "friends.csv", [{"user_id": a, "friend_id": b} for a, b, *_ in backlog.friendships])
    old_worker = live.start_worker().wait_ready()
    live.publish(backlog.check_ins[half:])
    live.finish()

    refused = live.command("publish", history, "--friends", friends)
    assert refused.returncode == 1
    assert "Load history under a new --topic-prefix and --key-prefix and switch over" in refused.stderr
    assert len(live.records("checkins")) == live.total - half

    with Scene(live.kafka_server, live.redis_server, live.redis_proxy, backlog, tmp_path) as new:
        assert new.command("publish", history, "--friends", friends).returncode == 0
        new.start_worker()
        new.finish()
        new.pour(backlog.check_ins[half:])
        assert old_worker.stop() == 0
        new.check(repeats_allowed=False)
    assert live.taken_in() == live.total - half


def test_topics_are_created_with_their_stated_retention_and_publish_stamps_the_present(empty_scene, tmp_path):
    scene = empty_scene
    old = _write(tmp_path / "old.csv", [check_in.message() for check_in in scene.backlog.check_ins[:10]])
    began_ms = time.time() * 1000
    assert scene.command("publish", old, retention_days=9).returncode == 0
    scene.start_worker(retention_days=9).wait_ready()
    days = {
        "checkins": 9,
        "meetings": 9,
        "predictions": 9,
        "rejected": 9,
        "whenwhere-intake": 9,
        "whenwhere-detect": 9,
        "whenwhere-predict": 9,
    }
    stated = {name: count * DAY_MS for name, count in days.items()} | {"friendships": -1, "erasures": -1}
    asked = scene.admin.describe_configs([ConfigResource("topic", scene.topic_prefix + name) for name in stated])
    configs = {topic.name.removeprefix(scene.topic_prefix): config.result() for topic, config in asked.items()}
    assert {name: int(config["retention.ms"].value) for name, config in configs.items()} == stated
    assert {config["cleanup.policy"].value for config in configs.values()} == {"delete"}
    newest = scene.admin.list_offsets(dict.fromkeys(scene.partitions("checkins"), OffsetSpec.max_timestamp()))
    assert min(found.result().timestamp for found in newest.values()) >= began_ms


def _write(path, rows):
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return path
