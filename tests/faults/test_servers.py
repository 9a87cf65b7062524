"""Kafka and Redis restart, lose replies and run out of memory. The same worker carries on each time."""

import asyncio
from contextlib import aclosing

import pytest
from aiokafka.errors import KafkaError

from tests.faults.scene import STAGES, probe, wait_probe
from whenwhere.runtime.streaming import sender
from whenwhere.settings import ServerSettings


def test_redis_restarted(scene):
    worker = scene.start_worker().wait_ready()
    for end in scene.redis_server.kill, scene.redis_server.stop:
        scene.mid_backlog()
        end()
        wait_probe(worker, "/readyz", 503, "Redis fails")
        assert probe(worker, "/healthz")[0] == 200
        scene.redis_server.start()
        wait_probe(worker, "/readyz", 200)
    scene.check()


@pytest.mark.parametrize("end", ["kill", "stop"])
def test_kafka_restarted(scene, end):
    worker = scene.start_worker().wait_ready()
    scene.mid_backlog()
    getattr(scene.kafka_server, end)()
    scene.allow()
    wait_probe(worker, "/readyz", 503, "Kafka fails")
    assert probe(worker, "/healthz")[0] == 200
    scene.kafka_server.start()
    wait_probe(worker, "/readyz", 200)
    assert worker.log.read_text().count("Unable connect") < 50
    scene.check()


def test_messages_given_up_on_do_not_turn_up_once_kafka_is_back(empty_scene, monkeypatch):
    scene, topic = empty_scene, f"{empty_scene.topic_prefix}numbers"
    scene.create_topics(numbers=1)

    async def scenario():
        async with aclosing(sender.Sender(ServerSettings(kafka=scene.kafka_server.address))) as client:
            await client.send([(topic, 0, None, b"1")])
            scene.kafka_server.kill()
            with monkeypatch.context() as impatient:
                impatient.setattr(sender, "_TIMEOUT_S", 1)
                with pytest.raises(KafkaError, match="not delivered"):
                    await client.send([(topic, 0, None, b"2")])
            await asyncio.to_thread(scene.kafka_server.start)
            await client.send([(topic, 0, None, b"3")])
        assert asyncio.all_tasks() == {asyncio.current_task()}

    asyncio.run(scenario())
    assert scene.messages("numbers") == [1, 3]


def test_redis_connections_cut_after_a_write_but_before_its_reply(scene):
    scene.start_worker()
    scene.mid_backlog()
    for stage in STAGES:
        scene.lose_reply_to_commit(stage)
    scene.check()


def test_kafka_connections_cut_after_a_write_but_before_its_reply_repeat_nothing(scene):
    scene.start_worker(kafka=scene.kafka_server.proxied)
    scene.mid_backlog()
    for only_in_an_output in b'"source":', b'"members":', b'"as_of":':
        scene.lose_reply(scene.kafka_server.proxy, only_in_an_output)
    scene.check(repeats_allowed=False)


def test_redis_out_of_memory_and_then_freed(scene):
    worker = scene.start_worker().wait_ready()
    scene.mid_backlog()
    scene.redis.config_set("maxmemory", 1)
    scene.allow()
    wait_probe(worker, "/readyz", 503, "maxmemory")
    stopped_at = scene.taken_in()
    assert probe(worker, "/healthz")[0] == 200
    assert 'whenwhere_recoveries_total{cause="redis"}' in probe(worker, "/metrics")[1]
    assert scene.taken_in() == stopped_at
    scene.redis.config_set("maxmemory", 0)
    wait_probe(worker, "/readyz", 200)
    scene.check()


def test_input_partitions_added(empty_scene):
    scene, check_ins = empty_scene, empty_scene.backlog.check_ins
    half = next(i for i in range(scene.total // 2, scene.total) if check_ins[i - 1].time < check_ins[i].time)
    scene.create_topics(checkins=2)
    scene.publish(check_ins[:half])
    scene.start_worker()
    scene.mid_backlog()
    scene.set_partitions("checkins", 5)
    scene.pour(check_ins[half:], config={"sticky.partitioning.linger.ms": 0})
    scene.check(repeats_allowed=False)
