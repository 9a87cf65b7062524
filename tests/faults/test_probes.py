"""Liveness fails for a worker that only a restart can cure, and a bug ends it without a word about anyone."""

import signal

import pytest
from confluent_kafka.admin import NewTopic

from tests.faults.launcher import HANG, RAISE
from tests.faults.scene import last_words, probe, wait_probe
from tests.support.service import wait_until


def test_liveness_fails_when_a_stage_is_wedged(scene):
    scene.constants["health.WEDGED_AFTER_S"] = 3
    worker = scene.start_worker().wait_ready()
    wait_probe(worker, "/healthz", 200)
    scene.spring("detect", "worked", HANG)
    wait_probe(worker, "/healthz", 503, "the detect stage has been stuck")


def test_liveness_fails_when_kafka_answers_but_a_stage_keeps_failing_on_it(scene):
    scene.constants["health.WEDGED_AFTER_S"] = 3
    # Too small for any prediction.
    topic = NewTopic(f"{scene.topic_prefix}predictions", 1, config={"max.message.bytes": 100})
    scene.admin.create_topics([topic])[topic.topic].result()
    worker = scene.start_worker().wait_ready()
    scene.allow()
    wait_probe(worker, "/healthz", 503, "the predict stage has got nowhere")


def test_liveness_gets_no_answer_when_the_event_loop_is_wedged(scene):
    worker = scene.start_worker().wait_ready()
    assert probe(worker, "/healthz")[0] == 200
    scene.spring("predict", "sending", HANG)
    with pytest.raises(TimeoutError):
        probe(worker, "/healthz", timeout_s=1)


def test_liveness_fails_when_kafka_answers_but_the_worker_cannot_join_its_group(scene):
    # A frozen member holds up the rebalance for as long as its session lasts.
    scene.start_worker(session_timeout_s=600).wait_ready().process.send_signal(signal.SIGSTOP)
    scene.constants["health.WEDGED_AFTER_S"] = 3
    worker = scene.start_worker()
    wait_until(lambda: "serving" in worker.log.read_text(), "the web server")
    wait_probe(worker, "/healthz", 503, "outside its group")
    assert probe(worker, "/readyz")[0] == 503


def test_worker_that_the_broker_will_not_admit_says_why(empty_scene):
    # Brokers accept a session of half an hour at most.
    worker = empty_scene.start_worker(session_timeout_s=7200)
    wait_until(lambda: "worker not ready" in worker.log.read_text(), "the worker to speak")
    wait_probe(worker, "/readyz", 503, "InvalidSessionTimeout")


def test_unexpected_error_ends_the_worker_without_quoting_data_and_loses_nothing(scene):
    scene.start_worker()
    scene.mid_backlog()
    worker = scene.spring("detect", "worked", RAISE)
    assert "unexpected ValueError" in last_words(worker)
    assert "run_batch" in worker.log.read_text()
    assert "members" not in worker.log.read_text()
    scene.start_worker()
    scene.check(repeats_allowed=False)
