"""The leader of three brokers is killed, and so is a Redis primary that Sentinel watches."""

from contextlib import ExitStack

import pytest
from confluent_kafka.admin import ConfigResource

from tests.faults.proxy import Proxy
from tests.faults.scene import PASSWORD, Scene
from tests.support.servers import HOST, Broker, Kafka, Redis, Sentinel, free_port
from tests.support.service import wait_until

pytestmark = pytest.mark.servers


def test_the_leader_of_three_brokers_is_killed(backlog, tmp_path):
    with ExitStack() as stack:
        first = stack.enter_context(Kafka({"offsets.topic.replication.factor": 3}))
        second, _ = (stack.enter_context(Broker(first, node)) for node in (2, 3))
        redis = stack.enter_context(Redis({"requirepass": PASSWORD}))
        scene = stack.enter_context(Scene(first, redis, stack.enter_context(Proxy(redis.port)), backlog, tmp_path))
        wait_until(lambda: len(scene.admin.list_topics(timeout=30).brokers) == 3, "all three brokers")
        worker = scene.start_worker().wait_ready()
        scene.publish()
        topics = scene.admin.list_topics(timeout=30).topics
        partitions = topics[f"{scene.topic_prefix}predictions"].partitions.values()
        [config] = scene.admin.describe_configs([ConfigResource("topic", f"{scene.topic_prefix}predictions")]).values()
        assert ({len(one.replicas) for one in partitions}, config.result()["min.insync.replicas"].value) == ({3}, "2")
        assert 2 in {one.leader for one in partitions}

        scene.mid_backlog()
        second.kill()
        scene.mid_backlog()
        scene.check()
        assert scene.running() == [worker]

        # Topics that are made while it is down get their three replicas all the same.
        assert scene.command("forget", "nobody", "--wait", 0, topic_prefix="later-").returncode == 0
        assert (
            len(scene.admin.list_topics("later-erasures", timeout=30).topics["later-erasures"].partitions[0].replicas)
            == 3
        )


def test_sentinel_promotes_a_replica_that_was_behind(scene):
    primary = scene.redis_server
    follows = {"replicaof": f"{HOST} {primary.port}", "masterauth": PASSWORD, "requirepass": PASSWORD}
    with Redis(follows) as replica, Sentinel(primary, PASSWORD) as sentinel:
        client, following = replica.client(), scene.store_on(replica)
        worker = scene.start_worker(
            redis=f"redis+sentinel://:{PASSWORD}@{HOST}:{free_port()},{HOST}:{sentinel.port}/main"
        )
        scene.run_to_gate()
        wait_until(lambda: following.counts()["check_ins"] and sentinel.client().sentinel_slaves("main"), "the replica")
        # With the wrong password it cannot follow any further.
        client.config_set("masterauth", "wrong")
        scene.redis.client_kill_filter(_type="replica")
        scene.run_to_gate()
        assert following.counts()["check_ins"] < scene.taken_in()
        primary.kill()
        # Sentinel drops the clients of a replica that it promotes, so the replica is not the one to ask.
        wait_until(lambda: sentinel.client().sentinel_master("main")["port"] == replica.port, "the failover")
        client.connection_pool.disconnect()
        following.redis.connection_pool.disconnect()
        scene.redis, scene.store = client, following
        scene.check()
        assert scene.running() == [worker]
