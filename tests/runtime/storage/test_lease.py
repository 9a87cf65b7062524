import uuid

import pytest

from whenwhere.runtime.storage.lease import Changes, Fenced, Lease
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import ServerSettings


@pytest.fixture
def store(redis_server):
    return Store(ServerSettings(redis=redis_server.url, key_prefix=uuid.uuid4().hex))


def counting(store, consumed=()):
    changes = Changes(store)
    changes.counts["check_ins"] += 1
    changes.consumed += consumed
    return changes


def test_claiming_one_partition_fences_its_owner_from_all_and_nobody_else(store):
    old, other = Lease(store, "detect", frozenset({0, 1})), Lease(store, "predict", frozenset({1}))
    new = Lease(store, "detect", frozenset({1}))
    with pytest.raises(Fenced):
        old.commit(counting(store))
    new.commit(counting(store))
    other.commit(counting(store))
    assert store.counts()["check_ins"] == 2


def test_owner_is_fenced_when_redis_loses_its_last_commit(store):
    lease = Lease(store, "detect", frozenset({0}))
    snapshot = store.redis.dump(store.keys.owners)
    lease.commit(counting(store))
    lease.check()
    store.redis.restore(store.keys.owners, 0, snapshot, replace=True)
    with pytest.raises(Fenced):
        lease.check()


def test_owner_is_fenced_when_redis_loses_a_parcel_that_its_batch_was_made_from(store):
    lease, parcels = Lease(store, "predict", frozenset({0})), store.keys.table("parcels:predict")
    store.redis.hset(parcels, "older", "events")
    with pytest.raises(Fenced):
        lease.commit(counting(store, ["older", "newer"]))
    assert not store.counts()
    lease.commit(counting(store, ["older"]))
    assert store.counts()["check_ins"] == 1
