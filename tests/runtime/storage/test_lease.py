import uuid

import pytest

from tests.support.cluster import Cluster
from whenwhere.runtime.storage.connection import whole_cluster
from whenwhere.runtime.storage.lease import Changes, Fenced, Lease
from whenwhere.runtime.storage.store import COMMIT, Store
from whenwhere.settings import ServerSettings


@pytest.fixture
def store(redis_server):
    store = Store(ServerSettings(redis=redis_server.url, key_prefix=uuid.uuid4().hex))
    store.redis.hset(store.keys.meta, "first_offsets", '{"detect": [0, 0], "predict": [0, 0]}')
    return store


def counting(store, shard):
    changes = Changes(store.keys, shard)
    changes.counts["check_ins"] += 1
    changes.write({"stays": {"slot": b"stay"}})
    return {shard: changes}


def test_claiming_a_partition_fences_its_owner_and_nobody_else(store):
    old, other = Lease(store, "detect", {0, 1}), Lease(store, "predict", {1})
    new = Lease(store, "detect", {1})
    with pytest.raises(Fenced):
        old.commit(counting(store, 3))
    assert not store.read_all("stays", 3)
    new.commit(counting(store, 1))
    other.commit(counting(store, 1))
    assert store.counts()["check_ins"] == 2


def test_owner_is_fenced_when_redis_loses_its_last_commit(store):
    lease, head = Lease(store, "detect", {0}), store.keys.head("detect", 2)
    snapshot = store.redis.get(head)
    lease.commit(counting(store, 2))
    lease.check()
    store.redis.set(head, snapshot)
    for attempt in lease.check, lambda: lease.commit(counting(store, 2)):
        with pytest.raises(Fenced):
            attempt()


@pytest.mark.servers
def test_a_claim_does_not_fence_itself_when_only_some_nodes_know_the_script():
    with Cluster() as cluster:
        store = Store(settings := ServerSettings(redis=cluster.url))
        with whole_cluster(store.redis, settings) as store.redis:
            store.redis.hset(store.keys.meta, "first_offsets", '{"detect": [0]}')
            cluster.primaries[0].client().script_load(COMMIT.source)
            Lease(store, "detect", {0}).commit(counting(store, 1))
            assert store.counts(["detect"]) == {"check_ins": 1}
