"""The right to write some shards of a stage. All state changes through `Lease.commit`."""

import secrets
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, compress
from operator import not_
from typing import Any

import msgspec

from whenwhere.common.table import Writes
from whenwhere.runtime.storage.keys import Keys
from whenwhere.runtime.storage.store import COMMIT, Fenced, Head, Store

# Lua's `unpack` fails near 8,000 values.
_MAX_ARGUMENTS = 4000


class Changes:
    """What to apply to one shard together, in the form that commit.lua takes. Deletions of a key come last."""

    def __init__(self, keys: Keys, shard: int | None) -> None:
        self.counts: Counter[str] = Counter()
        self.moved_to: dict[str, int] = {}
        """New values for fields of its head."""
        self.keys: list[str] = []
        self.arguments: list[Any] = [0]
        self._names, self._shard = keys, shard

    def command(self, name: str, key: str, *arguments: Any) -> None:
        self.keys.append(key)
        self.arguments += (name, len(arguments), *arguments)

    def write(self, writes: Writes) -> None:
        for table, values in writes.items():
            self.for_all("HSET", table, list(chain.from_iterable(compress(values.items(), values.values()))))
            self.for_all("HDEL", table, list(compress(values, map(not_, values.values()))))

    def for_all(self, name: str, table: str, arguments: Sequence[Any]) -> None:
        for start in range(0, len(arguments), _MAX_ARGUMENTS):
            self.command(name, self._names.table(table, self._shard), *arguments[start : start + _MAX_ARGUMENTS])


class Lease:
    """A shard's head holds a token. Its owner commits only over the very head that it last wrote."""

    def __init__(self, store: Store, stage: str, partitions: Collection[int]) -> None:
        self._partitions = frozenset(partitions)
        self._store, self._stage, self._token = store, stage, secrets.token_hex(6)
        self.heads: list[Head] = []
        """Of all shards, as last seen."""
        self.held = self._read_heads()
        # If only some shards found the script, `run` would try all again, and those would be fenced by their own claim.
        store.load_scripts()
        self.commit({shard: Changes(store.keys, shard) for shard in self.held})

    def check(self) -> None:
        """Also raises if a shard has moved to one of the partitions."""
        if self.held != self._read_heads():
            raise Fenced

    def _read_heads(self) -> dict[int, bytes]:
        """Renews `heads`, and returns the stored form of those in the partitions."""
        stored = self._store.stored_heads(self._stage)
        self.heads = self._store.heads(self._stage, stored)
        return {shard: stored[shard] for shard, head in enumerate(self.heads) if head.partition in self._partitions}

    def commit(self, changes: Mapping[int, Changes]) -> list[Any]:
        """Returns what the script gives for each. After an error, some shards may have been committed."""
        scripts, heads, written = [], {}, {}
        for shard, own in changes.items():
            counts = self.heads[shard].counts
            if own.counts:
                counts = counts | {name: counts.get(name, 0) + count for name, count in own.counts.items() if count}
            heads[shard] = msgspec.structs.replace(self.heads[shard], token=self._token, counts=counts, **own.moved_to)
            written[shard] = msgspec.msgpack.encode(heads[shard])
            keys = self._store.keys.head(self._stage, shard), *own.keys
            scripts.append(COMMIT.call(keys, (self.held[shard], written[shard], *own.arguments)))
        if None in (results := self._store.run(scripts)):
            raise Fenced
        self.heads = [heads.get(shard, head) for shard, head in enumerate(self.heads)]
        self.held |= written
        return results
