"""Every command that connects, against a real Kafka and Redis that demand TLS and passwords."""

import json
from urllib.parse import quote

import pytest

from tests.support.secured import PASSWORD, USER, Certificates, secured_kafka, secured_redis
from tests.support.servers import HOST
from tests.support.service import Service

WRONG_PASSWORD = "hunter2-mistyped"
SECRET = "hunter2"  # starts both passwords, however they are escaped
NO_SASL = {"kafka_sasl": "", "kafka_username": "", "kafka_password": ""}
NO_TLS = {"kafka_tls": False, "kafka_ca_file": ""}
COMMANDS = {
    "worker": ["worker"],
    "publish": ["publish", "checkins.csv", "--friends", "friends.csv"],
    "tail": ["tail", "--from-start", "--count", 2],
    "inspect": ["inspect", "ann"],
    "status": ["status", "--json"],
    "forget": ["forget", "ann"],
    "rebuild": ["rebuild", "--yes"],
}


@pytest.fixture(scope="module")
def certificates(tmp_path_factory):
    return Certificates(tmp_path_factory.mktemp("certificates"))


@pytest.fixture(scope="module")
def kafka(certificates):
    with secured_kafka(certificates) as server:
        yield server


@pytest.fixture(scope="module")
def redis_server(certificates):
    with secured_redis(certificates) as server:
        yield server


@pytest.fixture
def redis_url(redis_server, certificates):
    def url(password=PASSWORD, tls=True):
        login = f":{quote(password, safe='')}@{HOST}"
        if tls:
            return f"rediss://{login}:{redis_server.config['tls-port']}/0?ssl_ca_certs={certificates.ca}"
        return f"redis://{login}:{redis_server.port}/0"

    return url


@pytest.fixture
def service(kafka, redis_url, certificates, tmp_path, monkeypatch):
    """Its commands use SCRAM over TLS for Kafka, and a password over TLS for Redis."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "friends.csv").write_text("user_id,friend_id\nann,bob\n")
    (tmp_path / "checkins.csv").write_text(
        "user_id,time,lat,lon\nann,2024-05-01T12:00:00Z,48.2,16.4\nbob,2024-05-01T12:01:00Z,48.2,16.4\n"
    )
    settings = {
        "kafka": kafka.addresses["LOGIN"],
        "kafka_tls": True,
        "kafka_ca_file": certificates.ca,
        "kafka_sasl": "SCRAM-SHA-512",
        "kafka_username": USER,
        "kafka_password": PASSWORD,
        "partitions": 2,
        "log_level": "debug",
    }
    with Service(kafka.address, redis_url(), tmp_path, **settings) as service:
        yield service


def output_of(service, command):
    done = service.command(*COMMANDS[command])
    assert done.returncode == 0, done.stderr
    assert SECRET not in done.stdout + done.stderr
    return done.stdout


def error_of(service, command, **settings):
    done = service.command(*COMMANDS[command], **settings)
    assert done.returncode == 1
    assert SECRET not in done.stdout + done.stderr
    # `publish` first reports on the files that it has read.
    [line] = [line for line in done.stderr.splitlines() if ".csv" not in line]
    return line


@pytest.mark.parametrize("way", ["SCRAM-SHA-512", "PLAIN", "SCRAM-SHA-256 without TLS", "client certificate"])
def test_every_command_works(way, service, kafka, redis_url, certificates):
    client = {"kafka_cert_file": certificates.cert, "kafka_key_file": certificates.key}
    bare = {"kafka": kafka.addresses["BARE"], "kafka_sasl": "SCRAM-SHA-256", "redis": redis_url(tls=False)}
    service.settings |= {
        "SCRAM-SHA-512": {},
        "PLAIN": {"kafka_sasl": "PLAIN"},
        "SCRAM-SHA-256 without TLS": NO_TLS | bare,
        "client certificate": NO_SASL | client | {"kafka": kafka.addresses["MUTUAL"]},
    }[way]
    worker = service.start_worker().wait_ready()

    output_of(service, "publish")
    assert {json.loads(line)["user_id"] for line in output_of(service, "tail").splitlines()} == {"ann", "bob"}
    assert json.loads(output_of(service, "inspect"))["prediction"]["seq"] == 1
    status = json.loads(output_of(service, "status"))
    assert (status["workers"], status["counts"]["predictions"]) == (1, 2)
    output_of(service, "forget")
    assert not service.person("ann")
    assert service.person("bob")
    assert worker.stop() == 0
    output_of(service, "rebuild")
    assert not service.person("bob")
    assert SECRET not in worker.log.read_text()


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"inspect"}))
def test_a_wrong_kafka_password_is_one_line(command, service):
    assert "invalid credentials" in error_of(service, command, kafka_password=WRONG_PASSWORD)


@pytest.mark.parametrize("command", sorted(COMMANDS.keys() - {"tail"}))
def test_a_wrong_redis_password_is_one_line(command, service, redis_url):
    assert "invalid username-password pair" in error_of(service, command, redis=redis_url(WRONG_PASSWORD))


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        ({"kafka_sasl": "PLAIN", "kafka_password": WRONG_PASSWORD}, "Invalid username or password"),
        ({"kafka_ca_file": ""}, "certificate verify failed"),
        ({"kafka_ca_file": "missing.pem"}, "missing.pem"),
        ({"kafka_tls": False}, "TLS is off"),
        ({"kafka_sasl": ""}, "SASL needs all of"),
        (NO_SASL, "TLS and SASL settings"),
        (NO_TLS, "TLS and SASL settings"),
    ],
)
def test_a_mistake_in_kafkas_settings_is_named(mistake, cause, service):
    assert cause in error_of(service, "status", **mistake)


def test_a_certificate_for_another_host_name_is_refused(service):
    kafka, redis = (service.settings[name].replace(HOST, "localhost") for name in ("kafka", "redis"))
    assert "Hostname mismatch" in error_of(service, "status", kafka=kafka)
    assert "Hostname mismatch" in error_of(service, "status", redis=redis)


def test_an_unknown_authority_of_redis_is_refused(service, redis_url):
    assert "certificate verify failed" in error_of(service, "status", redis=redis_url().partition("?")[0])
