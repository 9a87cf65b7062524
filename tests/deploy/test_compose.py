"""The compose file's commands and settings, run without Docker on free loopback ports."""

import json
import time

import pytest

from tests.support.programs import run_program
from tests.support.servers import CLUSTER_ID, HOST, KAFKA_POM, Kafka, Redis, free_port, kafka_tool
from tests.support.service import Service
from whenwhere.messages.inputs import CheckIn


@pytest.fixture(scope="module")
def services(pytestconfig):
    resolved = run_program("docker-compose", "config", "--format", "json", cwd=pytestconfig.rootpath)
    return json.loads(resolved)["services"]


class ComposeKafka(Kafka):
    """Configured by the class that the apache/kafka image runs on its variables."""

    def __init__(self, service):
        super().__init__()
        [published], [volume] = service["ports"], service["volumes"]
        self._here = {
            f"0.0.0.0:{published['target']}": self.address,
            f"{published['host_ip']}:{published['published']}": self.address,
            "kafka:19092": f"{HOST}:{free_port()}",
            "127.0.0.1:9093": self.addresses["CONTROLLER"],
            volume["target"]: str(self.folder / "data"),
        }
        self._env = {name: self.localised(value) for name, value in service["environment"].items()}

    def localised(self, text):
        for in_container, here in self._here.items():
            text = text.replace(in_container, here)
        return text

    def prepare(self):
        folders = "-D", self.folder / "none", "-M", self.folder / "none", "-F", self.folder
        env = self._env | {"CLUSTER_ID": CLUSTER_ID}
        kafka_tool("kafka.docker.KafkaDockerWrapper", "setup", *folders, env=env)


class ComposeRedis(Redis):
    def __init__(self, service):
        super().__init__()
        self._command = service["command"]

    def command(self):
        return [*self._command, "--bind", HOST, "--port", str(self.port)]


def test_ports_are_published_on_loopback_only(services):
    assert {port["host_ip"] for service in services.values() for port in service["ports"]} == {"127.0.0.1"}


def test_the_image_and_the_tests_have_the_same_kafka(services):
    version = services["kafka"]["image"].removeprefix("apache/kafka:")
    assert f"<version>{version}</version>" in KAFKA_POM.read_text()


@pytest.mark.servers
def test_the_host_gets_predictions_and_the_state_outlives_redis(services, tmp_path):
    with (
        ComposeKafka(services["kafka"]) as kafka,
        ComposeRedis(services["redis"]) as redis,
        Service(kafka.address, redis.url, tmp_path, partitions=2) as service,
    ):
        arguments = map(kafka.localised, services["kafka"]["healthcheck"]["test"][2:])
        assert "Produce" in kafka_tool("org.apache.kafka.tools.BrokerApiVersionsCommand", *arguments)
        _, program, *arguments = services["redis"]["healthcheck"]["test"]
        assert run_program(program, "-u", redis.url, *arguments) == "PONG\n"

        variables = services["worker"]["environment"]
        service.start_worker(
            kafka=kafka.localised(variables["WHENWHERE_KAFKA"]),
            redis=variables["WHENWHERE_REDIS"].replace("redis:6379", f"{HOST}:{redis.port}"),
        ).wait_ready()
        now = time.time()
        service.pour([CheckIn(now - 7200, "ann", 48.2, 16.4), CheckIn(now - 7100, "bob", 48.2, 16.4)], [("ann", "bob")])
        service.wait_done()
        assert {prediction["user_id"] for prediction in service.messages("predictions")} == {"ann", "bob"}

        redis.kill()
        redis.start()
        assert redis.client().hexists(f"{service.key_prefix}:user:{{ann}}", "prediction")
        assert list((kafka.folder / "data").glob("*predictions-0"))
