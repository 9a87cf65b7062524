"""Each command works with just the rights that the manual lists, which are read from it."""

import json
import re
from pathlib import Path

import pytest
from confluent_kafka.admin import (
    AclBinding,
    AclOperation,
    AclPermissionType,
    ResourcePatternType,
    ResourceType,
)

from tests.support.servers import HOST, Kafka, Redis
from tests.support.service import Service
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import ServerSettings

MANUAL = (Path(__file__).parents[2] / "docs" / "deployment.md").read_text().partition("## Rights")[2]
ROWS = re.findall(r"^\| ((?:`\w+`,? ?)+) \| (.*) \| (.*) \|$", MANUAL, re.MULTILINE)
RIGHTS = {command: (kafka, redis) for names, kafka, redis in ROWS for command in re.findall(r"\w+", names)}
USERS = [*RIGHTS, "blind"]


@pytest.fixture(scope="module")
def kafka():
    accounts = " ".join(f'user_{user}="secret"' for user in USERS)
    module = "org.apache.kafka.common.security.plain.PlainLoginModule"
    config = {
        "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
        "super.users": "User:ANONYMOUS",
        "inter.broker.listener.name": "PLAINTEXT",
        "sasl.enabled.mechanisms": "PLAIN",
        "listener.name.login.plain.sasl.jaas.config": f"{module} required {accounts};",
    }
    with Kafka(config, {"LOGIN": "SASL_PLAINTEXT"}) as server:
        yield server


def allow(service, user, rights):
    """From text such as: Read, Write on `a`, `b`; Read on group `c`."""
    everything = [
        topic.removeprefix(service.topic_prefix)
        for topic in Topics(ServerSettings(topic_prefix=service.topic_prefix)).all
    ]
    acls = [
        AclBinding(
            ResourceType.GROUP if names.startswith("group") else ResourceType.TOPIC,
            service.topic_prefix + name,
            ResourcePatternType.LITERAL,
            f"User:{user}",
            "*",
            AclOperation[re.sub(r"\B(?=[A-Z])", "_", operation).upper()],
            AclPermissionType.ALLOW,
        )
        for operations, names in (part.split(" on ") for part in rights.split("; ") if " on " in part)
        for operation in operations.split(", ")
        for name in (everything if names == "all nine topics" else re.findall(r"`([\w-]+)`", names))
    ]
    for done in service.admin.create_acls(acls).values() if acls else ():
        done.result()


def login(service, kafka, redis, user):
    sasl = {
        "kafka": kafka.addresses["LOGIN"],
        "kafka_sasl": "PLAIN",
        "kafka_username": user,
        "kafka_password": "secret",
    }
    return sasl | {"redis": f"redis://{user}:secret@{HOST}:{redis.port}/0"}


def test_every_command_works_with_only_its_rights(kafka, tmp_path):
    (tmp_path / "f.csv").write_text("user_id,friend_id\nann,bob\n")
    (tmp_path / "c.csv").write_text("user_id,time,lat,lon\nann,1700000000,48.2,16.4\nbob,1700000060,48.2,16.4\n")
    rules = dict(re.findall(r"^(\w+): +(.*)$", MANUAL, re.MULTILINE))
    with Redis() as redis, Service(kafka.address, redis.url, tmp_path, partitions=2) as service:
        for user, (topics, keys) in RIGHTS.items():
            allow(service, user, topics)
            own = rules.get(keys, "").replace("~whenwhere", f"~{service.key_prefix}").split()
            service.redis.execute_command("ACL", "SETUSER", user, "on", ">secret", *own)

        def output(command, *words):
            done = service.command(command, *words, **login(service, kafka, redis, command))
            assert done.returncode == 0, done.stderr
            return done.stdout

        output("publish", tmp_path / "c.csv", "--friends", tmp_path / "f.csv")
        worker = service.start_worker(**login(service, kafka, redis, "worker")).wait_ready()
        assert len(output("tail", "--from-start", "--count", 2).splitlines()) == 2
        assert json.loads(output("inspect", "ann"))["prediction"]["seq"] == 1
        assert json.loads(output("export", "ann"))["friendships"]
        assert json.loads(output("status", "--json"))["workers"] == 1
        assert output("forget", "ann") == "Erased.\n"
        assert worker.stop() == 0
        assert '"level": "error"' not in worker.log.read_text()
        service.redis.hset(service.store.keys.meta, "migrating", 5)
        assert "Step 11" in output("migrate")
        assert "1 predictions are withdrawn" in output("rebuild", "--yes")
        assert {entry["object"] for entry in service.redis.acl_log()} <= {"client|setinfo"}


def test_a_missing_right_is_named_at_once(kafka, redis_server, tmp_path):
    with Service(kafka.address, redis_server.url, tmp_path) as service:
        allow(service, "blind", "Create on all nine topics")
        done = service.command("worker", **login(service, kafka, redis_server, "blind") | {"redis": redis_server.url})
    assert (done.returncode, "no right to describe the topic" in done.stderr) == (1, True)
