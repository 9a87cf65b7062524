"""The right to write for some partitions of a stage. All state changes through `Lease.commit`."""

import secrets
from collections import Counter
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

from whenwhere.common.table import Writes
from whenwhere.runtime.storage.store import Store

_COMMIT = (files(__package__) / "commit.lua").read_text()
# Lua's `unpack` fails near 8,000 values.
_MAX_ARGUMENTS = 4000


class Fenced(Exception):
    """Another worker has claimed a partition, or Redis no longer holds this worker's last commit."""

    def __str__(self) -> str:
        return "fenced: another worker has the partition, or Redis has gone back in time"


class Changes:
    """Redis commands to apply together."""

    def __init__(self, store: Store) -> None:
        self.keys = store.keys
        self.counts: Counter[str] = Counter()
        self.commands = 0
        self.arguments: list[Any] = []
        self.consumed: list[str] = []
        """The names of the parcels that these changes were made from."""
        self.appends: list[Any] = []
        """The last part of the arguments of commit.lua."""

    def command(self, *words: Any) -> None:
        self.commands += 1
        self.arguments += (len(words), *words)

    def command_for_all(self, name: str, key: str, arguments: Sequence[Any]) -> None:
        for start in range(0, len(arguments), _MAX_ARGUMENTS):
            self.command(name, key, *arguments[start : start + _MAX_ARGUMENTS])

    def write(self, writes: Writes) -> None:
        for table, values in writes.items():
            key = self.keys.table(table)
            self.command_for_all("HSET", key, [part for item in values.items() if item[1] for part in item])
            self.command_for_all("HDEL", key, [field for field, value in values.items() if not value])


class Lease:
    """Each partition has a token in Redis, which its owner checks and replaces with every commit."""

    def __init__(self, store: Store, stage: str, partitions: frozenset[int]) -> None:
        self.partitions = partitions
        self._store = store
        self._keys = [store.keys.owners, store.keys.table(f"parcels:{stage}")]
        self._fields = [f"{stage}:{partition}" for partition in sorted(partitions)]
        self._commit = store.redis.register_script(_COMMIT)
        self._token = secrets.token_hex(8)
        store.redis.hset(store.keys.owners, mapping=dict.fromkeys(self._fields, self._token))

    def check(self) -> None:
        if set(self._store.redis.hmget(self._store.keys.owners, self._fields)) != {self._token.encode()}:
            raise Fenced

    def commit(self, changes: Changes) -> list[str]:
        """Returns the people whose predictability now trails by too much."""
        for name, count in (+changes.counts).items():
            changes.command("HINCRBY", changes.keys.counts, name, count)
        renewed = secrets.token_hex(8)
        guard = (self._token, renewed, len(self._fields), *self._fields, len(changes.consumed), *changes.consumed)
        arguments = [*guard, changes.commands, *changes.arguments, *changes.appends]
        overdue = self._commit(keys=self._keys, args=arguments)
        if overdue is None:
            raise Fenced
        self._token = renewed
        return [user.decode() for user in overdue]
