"""A real Apache Kafka and a real Redis on free loopback ports.

with Kafka() as kafka, Redis() as redis:
    kafka.kill()
    kafka.start()  # same address, same data
"""

import hashlib
import os
import random
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import suppress
from functools import cache
from pathlib import Path

import redis
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

HOST = "127.0.0.1"
PATIENCE_S = 180
CLUSTER_ID = "d2hlbndoZXJlLWthZmthMQ"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "whenwhere"
KAFKA_POM = Path(__file__).with_name("kafka-pom.xml")

_ports_given = set()
_PROCESS = int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))
"""Tests that run side by side draw from different ports."""


def free_port():
    """A port below the ephemeral range, so that no outgoing connection takes it during a restart."""
    while True:
        port = random.SystemRandom().randrange(20_000 + _PROCESS % 8, 32_000, 8)
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, port))
            if port not in _ports_given:
                _ports_given.add(port)
                return port


class Server:
    """A process with its own port and folder. Both outlive `stop` and `kill`, until `close`."""

    def __init__(self):
        self.port = free_port()
        self.folder = Path(tempfile.mkdtemp(prefix=f"whenwhere-{type(self).__name__.lower()}-"))
        self.log = self.folder / "server.log"
        self.process = None

    def command(self):
        raise NotImplementedError

    def is_ready(self):
        raise NotImplementedError

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command(), cwd=self.folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log
            )
        deadline = time.monotonic() + PATIENCE_S
        while not self.is_ready():
            if self.process.poll() is not None or time.monotonic() > deadline:
                self.kill()
                raise RuntimeError(f"{type(self).__name__} did not start:\n{self.log.read_text()[-4000:]}")
            time.sleep(0.05)
        return self

    def stop(self):
        self.process.terminate()
        self.process.wait(PATIENCE_S)

    def kill(self):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.stop()
        self.start()

    def close(self):
        if self.process:
            self.kill()
        shutil.rmtree(self.folder)

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.close()
            raise

    def __exit__(self, *_):
        self.close()

    def _accepts(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0


class Redis(Server):
    """Persistent and never evicting. `config` adds redis.conf lines: `{"replicaof": "HOST PORT"}`."""

    def __init__(self, config=None):
        super().__init__()
        self.url = f"redis://{HOST}:{self.port}/0"
        self.config = {
            "bind": HOST,
            "port": self.port,
            "appendonly": "yes",
            "save": '""',
            "maxmemory-policy": "noeviction",
            "repl-diskless-sync-delay": 0,
            **(config or {}),
        }

    def command(self):
        file = self.folder / "redis.conf"
        file.write_text("".join(f"{name} {value}\n" for name, value in self.config.items()))
        return [os.environ.get("REDIS_SERVER", "redis-server"), file]

    def client(self, **options):
        return redis.Redis.from_url(self.url, password=self.config.get("requirepass"), **options)

    def is_ready(self):
        # Redis refuses PING while it loads its data.
        with suppress(redis.ConnectionError), self.client() as client:
            return client.ping()
        return False


class Sentinel(Redis):
    """Watches `primary` as "main", and is a quorum by itself."""

    def __init__(self, primary, password):
        super().__init__()
        watch = {"monitor": f"{HOST} {primary.port} 1", "auth-pass": password, "down-after-milliseconds": 2000}
        self.config = {"bind": HOST, "port": self.port} | {f"sentinel {name} main": one for name, one in watch.items()}
        self.url = f"redis://{HOST}:{self.port}"

    def command(self):
        return [*super().command(), "--sentinel"]


class Kafka(Server):
    """One KRaft node.

    `config` adds broker properties. `address` is always plain text; `listeners={"NAME": "SASL_SSL"}` opens
    another at `addresses["NAME"]`. `format_arguments` go to kafka-storage, for `--add-scram`.
    """

    def __init__(self, config=None, listeners=None, format_arguments=()):
        super().__init__()
        self.address = f"{HOST}:{self.port}"
        self.format_arguments = format_arguments
        protocols = {"CONTROLLER": "PLAINTEXT", **(listeners or {})}
        self.addresses = {"PLAINTEXT": self.address} | {name: f"{HOST}:{free_port()}" for name in protocols}
        protocols["PLAINTEXT"] = "PLAINTEXT"
        self.config = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "log.dirs": self.folder / "data",
            "listeners": ",".join(f"{name}://{address}" for name, address in self.addresses.items()),
            "listener.security.protocol.map": ",".join(map(":".join, protocols.items())),
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{self.addresses['CONTROLLER']}",
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            # A killed broker cannot register again until its old session has ended.
            "broker.session.timeout.ms": 4000,
            "broker.heartbeat.interval.ms": 500,
            # Retention and compaction act within a second, so that tests can scale days down.
            "log.initial.task.delay.ms": 500,
            "log.retention.check.interval.ms": 500,
            "log.cleaner.backoff.ms": 500,
            "log.cleaner.dedupe.buffer.size": 8 << 20,
            "log.index.size.max.bytes": 1 << 20,
            **(config or {}),
        }

    def command(self):
        self.prepare()
        return _java("kafka.Kafka", self.folder / "server.properties", log_level="WARN")

    def prepare(self):
        file = self.folder / "server.properties"
        file.write_text("".join(f"{name}={value}\n" for name, value in self.config.items()))
        if not (self.folder / "data").exists():
            arguments = ["format", "--cluster-id", CLUSTER_ID, "--config", file, *self.format_arguments]
            kafka_tool("kafka.tools.StorageTool", *arguments)

    def is_ready(self):
        # The port opens long before requests are served, and the client would log each refusal before that.
        if self._accepts():
            with suppress(KafkaException):
                admin = AdminClient({"bootstrap.servers": self.address, "log_level": 0})
                return bool(admin.list_topics(timeout=2).brokers)
        return False


class Broker(Kafka):
    """A further broker of the cluster that `first` controls."""

    def __init__(self, first, node_id):
        super().__init__()
        own = {"process.roles": "broker", "node.id": node_id, "listeners": f"PLAINTEXT://{self.address}"}
        self.config = first.config | own | {"log.dirs": self.folder / "data"}


def kafka_tool(main_class, *arguments, env=None):
    """The output of one of Kafka's own command-line tools."""
    command = _java(main_class, *arguments, log_level="ERROR")
    done = subprocess.run(command, env=os.environ | (env or {}), capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{main_class} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def _java(main_class, *arguments, log_level):
    # The optimising compiler and a parallel collector would take the cores from the code under test.
    frugal = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    return ["java", *frugal, f"-Dlog4j2.level={log_level}", "-cp", kafka_jars() / "*", main_class, *arguments]


@cache
def kafka_jars():
    """The folder of Kafka's jars, which Maven fetches into the user's cache on first use."""
    folder = CACHE / f"kafka-{hashlib.sha256(KAFKA_POM.read_bytes()).hexdigest()[:12]}"
    if not (folder / "complete").exists():
        fetch = ["dependency:copy-dependencies", f"-DoutputDirectory={folder}"]
        subprocess.run(["mvn", "--batch-mode", "--quiet", "--file", KAFKA_POM, *fetch], check=True)
        (folder / "complete").touch()
    return folder
