import pytest

from tests.faults.proxy import Proxy
from tests.faults.scene import PASSWORD, Backlog, Scene
from tests.support.servers import HOST, Kafka, Redis


@pytest.fixture(scope="session")
def fragile_kafka():
    """A broker that these tests may restart. Clients that start at `.proxy` stay behind it."""
    server = Kafka(listeners={"PROXIED": "PLAINTEXT"})
    with Proxy(int(server.addresses["PROXIED"].split(":")[1])) as server.proxy:
        server.proxied = f"{HOST}:{server.proxy.port}"
        server.config["advertised.listeners"] = f"PLAINTEXT://{server.address},PROXIED://{server.proxied}"
        with server:
            yield server


@pytest.fixture(scope="session")
def backlog():
    return Backlog(days=8)


@pytest.fixture
def redis_config():
    return {}


@pytest.fixture
def empty_scene(fragile_kafka, redis_config, backlog, tmp_path):
    with (
        Redis({"requirepass": PASSWORD, **redis_config}) as redis,
        Proxy(redis.port) as proxy,
        Scene(fragile_kafka, redis, proxy, backlog, tmp_path) as scene,
    ):
        yield scene
    fragile_kafka.proxy.passing.set()
    if fragile_kafka.process.poll() is not None:
        fragile_kafka.start()
    # Each topic left behind would slow every later restart.
    names = [
        name.split("-", 1)[1]
        for name in scene.admin.list_topics(timeout=60).topics
        if name.startswith(scene.topic_prefix)
    ]
    if names:
        scene.delete_topics(*names)


@pytest.fixture
def scene(empty_scene):
    """The whole backlog is published, and no worker has started."""
    empty_scene.create_topics(checkins=3, friendships=1)
    empty_scene.publish()
    # No producer has anything in flight for a new worker to wait for.
    empty_scene.constants["arrivals.TRICKLE_SETTLE_S"] = 0
    return empty_scene
