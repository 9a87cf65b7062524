"""Kafka and Redis as they really behave, and as other people really set them up."""

import json
import time

import pytest
from confluent_kafka import OFFSET_END, Producer, TopicPartition
from confluent_kafka.admin import NewTopic

from tests.support.servers import HOST, Redis
from tests.support.service import Service, check_in_message, friendship_message, wait_until
from whenwhere.errors import UserError
from whenwhere.runtime.storage.connection import check_server
from whenwhere.settings import ServerSettings


def meet(service, users="ab"):
    service.produce("checkins", [check_in_message(time.time(), user, 30.0, -97.0) for user in users])
    wait_until(lambda: service.person(users[0]).get("prediction"), "a prediction", 30)


def test_what_compaction_leaves_of_an_aborted_transaction_is_read_past(service):
    topic = f"{service.topic_prefix}friendships"
    config = {"cleanup.policy": "compact", "segment.ms": 100, "delete.retention.ms": 0, "min.cleanable.dirty.ratio": 0}
    service.admin.create_topics([NewTopic(topic, 1, config=config)])[topic].result()
    producer = Producer(service.kafka_config | {"transactional.id": service.key_prefix})
    producer.init_transactions()
    producer.begin_transaction()
    producer.produce(topic, json.dumps(friendship_message("a", "aborted")), key="aborted")
    producer.flush()
    # Its successor aborts it under a new epoch, of which Kafka keeps the marker, however empty, as the only trace.
    Producer(service.kafka_config | {"transactional.id": service.key_prefix}).init_transactions()
    # The first pass of the cleaner drops the record, the second marks the marker, and the third empties it.
    for _ in range(12):
        service.produce("friendships", [friendship_message("a", "b")], key="kept")
        time.sleep(0.4)
    service.start_worker().wait_ready()
    meet(service, ["a", "b", "aborted"])
    service.wait_done()
    assert sorted(dict(service.records("predictions"))) == ["a", "b"]


def test_variables_meant_for_other_programs_are_ignored(service, monkeypatch):
    monkeypatch.setenv("BROKER_URL", f"kafka://{HOST}:1")
    monkeypatch.setenv("WEB_PORT", f"tcp://{HOST}:80")
    service.start_worker().wait_ready()


def test_check_ins_stamped_long_ago_outlast_retention_on_a_created_topic(service):
    assert service.start_worker().wait_ready().stop() == 0
    messages = [check_in_message(time.time(), user, 30.0, -97.0) for user in "ab"]
    service.produce("checkins", messages, timestamp=int(time.time() - 60 * 86_400) * 1000)
    time.sleep(1.5)
    assert len(service.records("checkins")) == 2


def test_input_that_was_deleted_before_the_first_start_is_reported(service):
    service.create_topics(checkins=1)
    service.produce("checkins", [b"{}"] * 3)
    for done in service.admin.delete_records(
        [TopicPartition(f"{service.topic_prefix}checkins", 0, OFFSET_END)]
    ).values():
        done.result()
    lines = service.start_worker().wait_ready().log.read_text().splitlines()
    assert [json.loads(line)["messages"] for line in lines if "deleted before any worker" in line] == [3]


def test_a_full_redis_can_be_asked_and_rebuilt(kafka, tmp_path):
    with Redis() as redis, Service(kafka.address, redis.url, tmp_path) as service:
        worker = service.start_worker().wait_ready()
        service.produce("friendships", [friendship_message("a", "b")])
        meet(service)
        assert worker.stop() == 0
        service.redis.config_set("maxmemory", 1)
        assert json.loads(service.command("status", "--json").stdout)["counts"]["predictions"] == 2
        assert json.loads(service.command("export", "a").stdout)["prediction"]
        assert service.command("rebuild", "--yes").returncode == 0
        assert not service.person("a")
        assert "Redis is full" in service.command("worker").stderr


@pytest.mark.parametrize(
    ("info", "refusal"),
    [
        ({"maxmemory": 0, "maxmemory_policy": "volatile-lru"}, None),
        ({"maxmemory_policy": "noeviction"}, None),
        ({"maxmemory_policy": "volatile-lru"}, "may evict"),
        ({}, "does not say"),
    ],
)
def test_a_managed_redis_that_shows_less_is_not_taken_for_safe(info, refusal):
    class Managed:
        def info(self):
            return info

    if refusal:
        with pytest.raises(UserError, match=refusal):
            check_server(Managed(), ServerSettings())
    else:
        assert check_server(Managed(), ServerSettings()) is None


def test_a_redis_that_forbids_info_works_once_vouched_for(kafka, tmp_path):
    with (
        Redis({"user": "default on nopass ~* &* +@all -info"}) as redis,
        Service(kafka.address, redis.url, tmp_path) as service,
    ):
        assert "--redis-never-evicts" in service.command("status").stderr
        assert service.command("status", "--redis-never-evicts").returncode == 0
