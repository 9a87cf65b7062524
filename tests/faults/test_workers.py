"""Workers die, freeze, come and go."""

import signal
import time

import pytest
from confluent_kafka import OFFSET_END, TopicPartition

from tests.faults.scene import STAGES, wait_probe
from tests.support.service import wait_until
from whenwhere.messages.batches import SHARDS
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.streaming.intake_stage import IntakeStage


@pytest.mark.parametrize("stage", STAGES)
def test_killed_at_each_step_of_the_commit(scene, stage):
    scene.settings["session_timeout_s"] = 1
    scene.start_worker()
    scene.mid_backlog()
    scene.spring(stage, "committed", signal.SIGKILL).process.wait()
    for step in "claimed", "half-sent", "sent", "worked":
        victim = scene.spring(stage, step, signal.SIGKILL, start=scene.start_worker)
        assert victim.process.wait() == -signal.SIGKILL
    scene.start_worker()
    scene.check()


@pytest.mark.parametrize(("stage", "step"), [("intake", "worked"), ("detect", "worked"), ("predict", "sent")])
def test_frozen_worker_wakes_after_losing_its_partitions(scene, stage, step):
    scene.start_worker()
    scene.mid_backlog()
    zombie = scene.spring(stage, step, signal.SIGSTOP)
    scene.start_worker().wait_ready()
    scene.run_to_gate()
    scene.mid_backlog()
    zombie.process.send_signal(signal.SIGCONT)
    wait_until(lambda: '"cause": "fenced"' in zombie.log.read_text(), "the woken worker to be fenced")
    wait_probe(zombie, "/readyz", 200)
    scene.check()


def test_worker_frozen_in_a_send_leaves_no_old_prediction_after_a_newer_one_or_a_tombstone(scene):
    scene.start_worker()
    scene.mid_backlog()
    zombie = scene.spring("predict", "sending", signal.SIGSTOP)
    sent = scene.last_seqs()
    # Public copies are written just before the send.
    stored = {user: scene.person(user).get("prediction", {}).get("seq") for user in scene.backlog.expected.filters}
    stale = [(user, seq) for user, seq in stored.items() if seq != sent.get(user)]
    erased = stale[0][0]
    scene.start_worker()
    scene.finish()
    scene.produce("erasures", [{"user_id": erased}])
    scene.wait_done()
    latest, delivered = scene.last_seqs(), len(scene.records("predictions"))
    assert latest[erased] is None
    assert any(latest[user] and latest[user] > seq for user, seq in stale)

    zombie.process.send_signal(signal.SIGCONT)
    wait_until(lambda: len(scene.records("predictions")) >= delivered + len(stale), "the stale predictions to land")
    wait_until(lambda: scene.last_seqs() == latest, "the woken worker to put them right", 30)
    assert not scene.holds(erased)


def test_partitions_are_added_to_the_agents_topics_while_workers_run(scene):
    scene.settings["session_timeout_s"] = 10
    workers = [scene.start_worker(), scene.start_worker()]
    for stage, count in ("detect", 7), ("predict", 6), ("predict", 50):
        scene.mid_backlog()
        scene.set_partitions(f"whenwhere-{stage}", count)
        scene.mid_backlog()
        wanted = [shard % count for shard in range(SHARDS)]
        wait_until(
            lambda stage=stage, wanted=wanted: [head.partition for head in scene.store.heads(stage)] == wanted,
            "the shards to move",
        )
    scene.check()
    assert scene.running() == workers


def test_retention_takes_what_a_quiet_partition_had_no_use_for(scene):
    worker = scene.start_worker()
    scene.run_to_gate()
    scene.set_partitions("whenwhere-detect", SHARDS)
    wait_until(lambda: scene.store.heads("detect")[-1].partition == SHARDS - 1, "the shards to move")
    wait_until(lambda: scene.store.heads("detect")[0].offset == scene.end_offset("whenwhere-detect", 0), "the head", 20)
    time.sleep(1)
    assert worker.stop() == 0
    for partition in scene.partitions("whenwhere-detect")[:4]:
        scene.delete_records(TopicPartition(partition.topic, partition.partition, OFFSET_END))
    scene.start_worker()
    scene.check()


@pytest.mark.parametrize("redis_config", [{"appendonly": "no"}], ids=["snapshots only"])
def test_a_snapshot_from_before_partitions_were_added_is_restored(scene):
    worker = scene.start_worker()
    scene.mid_backlog()
    scene.redis.save()
    assert worker.stop() == 0
    for stage in "detect", "predict":
        scene.set_partitions(f"whenwhere-{stage}", 5)
    scene.start_worker()
    scene.run_to_gate()
    scene.run_to_gate()
    assert scene.store.heads("predict")[4].partition == 4
    scene.redis_server.kill()
    scene.redis_server.start()
    scene.check()


def test_worker_cut_off_from_kafka_does_not_take_its_partitions_back(scene):
    proxy = scene.kafka_server.proxy
    cut_off = scene.start_worker(kafka=scene.kafka_server.proxied)
    scene.run_to_gate()
    proxy.passing.clear()
    successor = scene.start_worker(session_timeout_s=30).wait_ready()
    wait_probe(cut_off, "/readyz", 503, "fenced")
    scene.run_to_gate()
    scene.run_to_gate()
    assert "fenced" not in successor.log.read_text()
    proxy.passing.set()
    wait_probe(cut_off, "/readyz", 200)
    scene.check()


def test_scaling_from_one_worker_to_three_and_back_repeats_nothing(scene):
    # A session long enough that no worker is taken for dead on a busy machine.
    scene.settings["session_timeout_s"] = 10
    first = scene.start_worker()
    scene.mid_backlog()
    second, third = scene.start_worker(), scene.start_worker()
    for worker in second, third:
        while "partitions claimed" not in worker.log.read_text() and scene.taken_in() < scene.total / 3:
            scene.mid_backlog()
        worker.wait_ready()
    for worker in first, third:
        scene.mid_backlog()
        assert worker.stop() == 0
    scene.check(repeats_allowed=False)


def test_sigterm_at_the_worst_moments_exits_cleanly_and_repeats_nothing(scene):
    # Far longer than the test may take, so each worker must leave the group for the next to start.
    scene.settings["session_timeout_s"] = 900
    for stage in STAGES:
        scene.start_worker()
        scene.mid_backlog()
        worker = scene.spring(stage, "committed", signal.SIGTERM)
        assert worker.process.wait() == 0
    scene.start_worker()
    scene.check(repeats_allowed=False)


def test_sigterm_while_neither_server_answers_still_ends_the_worker(scene):
    scene.constants["pipeline._HANDOVER_TIMEOUT_S"] = 1
    worker = scene.start_worker(kafka=scene.kafka_server.proxied)
    scene.run_to_gate()
    scene.kafka_server.proxy.passing.clear()
    scene.redis_server.kill()
    wait_probe(worker, "/readyz", 503, "Kafka fails")
    assert worker.stop() == 0


def test_sigterm_while_starting_exits_cleanly(scene):
    worker = scene.start_worker()
    wait_until(lambda: scene.redis.exists(scene.store.keys.meta), "the worker to begin")
    assert worker.stop() == 0


def _learn_or_die(stage, ended, learn=IntakeStage._learn):
    if (stored := Progress.load(stage.store)).unlearned and stored.state.epoch.number >= 4:
        signal.raise_signal(signal.SIGKILL)
    return learn(stage, ended)


def test_an_epoch_that_has_ended_is_learned_alike_by_the_next_worker(scene):
    scene.constants["intake_stage.IntakeStage._learn"] = _learn_or_die
    first = scene.start_worker()
    scene.controls.gate.value = scene.total - 1
    assert first.process.wait() == -signal.SIGKILL
    del scene.constants["intake_stage.IntakeStage._learn"]
    scene.start_worker()
    scene.check()
