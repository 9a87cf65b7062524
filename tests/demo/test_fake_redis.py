import threading
import time

import pytest
import redis
from fakeredis import TcpFakeServer
from redis.backoff import NoBackoff
from redis.retry import Retry

from whenwhere.demo.fake_redis import fake_redis


def large_reply(client):
    client.set("key", b"x" * 20_000_000)
    connection = client.connection_pool.get_connection()
    connection.send_command("GET", "key")
    time.sleep(0.5)  # a reader that keeps up would never let the send buffer fill
    return len(connection.read_response()) == 20_000_000


def script_with_flags(client):
    return client.register_script("#!lua flags=no-writes\nreturn 7")() == 7


def connect(port):
    return redis.Redis("127.0.0.1", port, retry=Retry(NoBackoff(), 0), protocol=2)


@pytest.mark.parametrize("works", [large_reply, script_with_flags])
def test_the_stand_in_does_what_the_worker_needs(works):
    with fake_redis() as port, connect(port) as client:
        assert works(client)


@pytest.mark.parametrize("works", [large_reply, script_with_flags])
def test_fakeredis_still_needs_the_workaround(works):
    with TcpFakeServer(("127.0.0.1", 0)) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            with connect(server.server_address[1]) as client, pytest.raises(redis.RedisError):
                works(client)
        finally:
            server.shutdown()
