"""Finding the people whose public copy, or last record in Kafka, may differ from their shard's state.

Those lie outside the commit. Anyone may mark a person here, and the shard's owner then writes them again.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import islice

from whenwhere.messages.batches import by_shard, shard_of
from whenwhere.runtime.storage.connection import primaries
from whenwhere.runtime.storage.people import STALE_TABLE
from whenwhere.runtime.storage.store import Store

DOUBTED_TABLE = "doubted"
_SCANNED_AT_ONCE = 2000


def doubt(store: Store, users: Collection[str]) -> None:
    shards = by_shard(users, users).items()
    store.run([("HSET", store.keys.table(DOUBTED_TABLE, shard), *_ones(own)) for shard, own in shards])


def stale_people(store: Store, shards: Collection[int], most: int) -> tuple[list[str], list[str], list[str]]:
    """From each shard, some whose predictability trails or whose copy may have been lost, and some who are in doubt."""
    keys = [store.keys.table(table, shard) for shard in shards for table in (STALE_TABLE, DOUBTED_TABLE)]
    replies = store.run([("HRANDFIELD", key, most, "WITHVALUES") for key in keys])
    stale, doubted = ([part for reply in replies[start::2] for part in reply] for start in (0, 1))
    trails = {user.decode(): int(trail) for user, trail in zip(stale[::2], stale[1::2], strict=True)}
    lost = [user for user, trail in trails.items() if not trail]
    return [user for user, trail in trails.items() if trail], lost, [user.decode() for user in doubted[::2]]


def repairing(store: Store) -> Iterator[bool]:
    """Marks everyone, some at each step, whenever a cluster's primary has changed. Yields whether there is more to do.

    One that went back in time has lost copies of people whose shards, on other nodes, know nothing of it.
    """
    while True:
        if (now := primaries(store.redis)) and now != store.redis.hget(store.keys.meta, "copied_on"):
            for pattern in store.keys.people_patterns():
                users = map(store.keys.user_of, store.redis.scan_iter(pattern, count=_SCANNED_AT_ONCE))
                while some := list(islice(users, _SCANNED_AT_ONCE)):
                    store.run([("HSETNX", store.keys.table(STALE_TABLE, shard_of(user)), user, 0) for user in some])
                    yield True
            store.redis.hset(store.keys.meta, "copied_on", now)
        yield False


def _ones(users: Iterable[str]) -> list[str | int]:
    return [part for user in users for part in (user, 1)]
