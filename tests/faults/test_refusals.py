"""State that is lost, unsafe or does not fit stops the worker, with one line that names the remedy."""

import pytest
from confluent_kafka import OFFSET_END, TopicPartition

from tests.faults.scene import last_words

REBUILD = "whenwhere rebuild"


@pytest.fixture
def running(scene):
    worker = scene.start_worker()
    scene.mid_backlog()
    return worker


@pytest.fixture
def stopped(scene, running):
    scene.run_to_gate()
    assert running.stop() == 0
    return scene


def test_redis_loses_its_data_while_running_and_is_still_empty_at_the_next_start(scene, running):
    scene.run_to_gate()
    scene.redis.flushall()
    scene.allow()
    for line in last_words(running), last_words(scene.start_worker()):
        assert "Redis has lost its data" in line
        assert "snapshot or a replica" in line
        assert REBUILD in line
    assert scene.taken_in() == 0


def test_lost_data_is_noticed_after_the_group_offsets_have_expired(stopped):
    stopped.redis.flushall()
    for deleted in stopped.admin.delete_consumer_groups([f"{stopped.topic_prefix}whenwhere"]).values():
        deleted.result()
    assert "Redis has lost its data" in last_words(stopped.start_worker())


def test_commit_fails_halfway(scene, running):
    # Only commits use this command, so nothing else can fail first.
    scene.redis.execute_command("ACL", "SETUSER", "default", "-append")
    scene.allow()
    for line in last_words(running), last_words(scene.start_worker()):
        assert "A commit failed halfway" in line
        assert REBUILD in line


def test_retention_passes_the_stored_offset(stopped):
    stopped.delete_records(TopicPartition(f"{stopped.topic_prefix}checkins", 1, OFFSET_END))
    line = last_words(stopped.start_worker())
    assert f"Partition 1 of {stopped.topic_prefix}checkins no longer holds offset" in line
    assert REBUILD in line


@pytest.mark.parametrize(
    ("partitions", "refilled", "symptom"),
    [(3, False, "no longer holds offset"), (2, True, "no longer holds offset"), (3, True, "holds another record")],
    ids=["empty", "with fewer partitions", "and filled past the stored offsets"],
)
def test_input_topic_recreated(stopped, partitions, refilled, symptom):
    before = stopped.taken_in()
    stopped.recreate("checkins", partitions)
    if refilled:
        stopped.pour(stopped.backlog.check_ins * 2, config={"sticky.partitioning.linger.ms": 0})
    stopped.allow()
    line = last_words(stopped.start_worker())
    assert symptom in line
    assert REBUILD in line
    assert stopped.taken_in() == before


def test_input_topic_deleted_while_running(scene):
    scene.constants["inputs._TIMEOUT_S"] = 4
    running = scene.start_worker()
    scene.mid_backlog()
    scene.delete_topics("checkins")
    # The worker's own requests make this broker create the topic again, empty.
    scene.allow()
    line = last_words(running)
    assert "checkins no longer holds offset" in line
    assert REBUILD in line


@pytest.mark.parametrize("stage", ["intake", "detect", "predict"])
@pytest.mark.parametrize("redis_config", [{"appendonly": "no"}], ids=["snapshots only"])
def test_snapshot_older_than_a_stage_s_topic(scene, running, stage):
    scene.redis.save()
    scene.run_to_gate()
    assert running.stop() == 0
    for partition in scene.partitions(f"whenwhere-{stage}"):
        scene.delete_records(TopicPartition(partition.topic, partition.partition, OFFSET_END))
    scene.redis_server.kill()
    scene.redis_server.start()
    line = last_words(scene.start_worker())
    assert f"whenwhere-{stage} no longer holds offset" in line
    assert REBUILD in line


def test_worker_with_other_settings_is_refused_and_disturbs_nobody(scene, running, tmp_path):
    (stops := tmp_path / "stops.txt").write_text("stop_id,stop_name,stop_lat,stop_lon\n1,Square,10,10\n")
    for setting, value, symptom in [
        ("h3_resolution", 8, "h3_resolution is 8 but was 9"),
        ("places", "venues", "places is 'venues' but was 'cells'"),
        ("stops", stops, "stops is "),
        ("model", "paper", "model is 'paper' but was 'adaptive'"),
        ("min_visitors", 9, "min_visitors is 9 but was 5"),
        ("erasure_key", "another-secret", "erasure_key is "),
    ]:
        line = last_words(scene.start_worker(**{setting: value}))
        assert symptom in line
        assert f"Change that back, or stop all workers and run `{REBUILD}`" in line
        assert "another-secret" not in line
    scene.check(repeats_allowed=False)


def test_state_of_a_newer_version(scene, running):
    scene.redis.hincrby(scene.store.keys.meta, "format")
    for line in last_words(running), last_words(scene.start_worker()):
        assert "Upgrade whenwhere" in line


def test_redis_that_evicts(scene, running):
    scene.redis.config_set("maxmemory", "1gb", "maxmemory-policy", "volatile-lru")
    for line in last_words(running), last_words(scene.start_worker()):
        assert "Set its maxmemory-policy to noeviction" in line
