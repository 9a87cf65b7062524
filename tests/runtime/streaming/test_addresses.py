"""Addresses that are refused before anything connects."""

import pytest

from whenwhere.errors import UserError
from whenwhere.runtime.storage.connection import connect
from whenwhere.runtime.streaming.connection import client_options
from whenwhere.settings import ServerSettings


@pytest.mark.parametrize("brokers", ["a:9092", "a.b-c_d", "10.0.0.1:9092, b:9093", "[::1]:9092"])
def test_usual_lists_of_brokers_are_taken(brokers):
    assert client_options(ServerSettings(kafka=brokers))["bootstrap_servers"] == brokers.split(",")


@pytest.mark.parametrize("brokers", ["a:port", "a:9092,", "SASL_SSL://a:9092", "me:hunter2@a:9092"])
def test_a_malformed_list_of_brokers_is_refused_unquoted(brokers):
    with pytest.raises(UserError, match="must be host:port") as refusal:
        client_options(ServerSettings(kafka=brokers))
    assert brokers not in str(refusal.value)


@pytest.mark.parametrize(
    "url",
    [
        "a:6379",
        "redis://:4321/hunter2@a:6379",
        "redis://hunter2#x@a:6379",
        "redis://:hunter2@a:6379?colour=red",
        "redis://:hunter2@a:6379?ssl_ca_certs=ca.pem",
        "rediss://:hunter2@a:6379?ssl_cert_reqs=perhaps",
    ],
)
def test_a_malformed_redis_url_is_refused_unquoted(url):
    with pytest.raises(UserError, match="must be a URL") as refusal:
        connect(ServerSettings(redis=url))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(("written", "meant"), [("a%2Fb%23", "a/b#"), ("a@b", "a@b")])
def test_a_redis_password_arrives_as_meant(written, meant):
    options = connect(ServerSettings(redis=f"redis://:{written}@a:6379/0")).get_connection_kwargs()
    assert (options["host"], options["password"]) == ("a", meant)
