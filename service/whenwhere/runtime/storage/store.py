"""Reading the stored state."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from hashlib import sha1
from importlib.resources import files
from typing import Any

import msgspec
from redis.cluster import RedisCluster
from redis.exceptions import NoScriptError

from whenwhere.errors import UserError
from whenwhere.messages.batches import SHARDS
from whenwhere.runtime.storage.connection import check_server, connect, explaining_redis_errors, whole_cluster
from whenwhere.runtime.storage.keys import DETECT, INTAKE, PREDICT, Keys
from whenwhere.runtime.storage.meta import TORN, check_format, first_offsets, stored_format
from whenwhere.settings import ServerSettings


class Fenced(Exception):
    def __str__(self) -> str:
        return "fenced: another worker has the partition, or Redis has gone back in time"


class Head(msgspec.Struct, array_like=True):
    """How far one shard of a stage has got."""

    partition: int
    offset: int
    """Where to resume in that partition of the stage's topic."""
    batch: int = 0
    """The last that was applied. They are numbered from 1."""
    token: str = ""
    counts: dict[str, int] = msgspec.field(default_factory=dict)
    epoch: int = 0
    """Of the last batch. For the intake, the latest that has its weights."""


class LuaScript:
    def __init__(self, source: str) -> None:
        self.source, self._sha = source, sha1(source.encode()).hexdigest()

    def call(self, keys: Sequence[str], arguments: Iterable[Any]) -> tuple[Any, ...]:
        return "EVALSHA", self._sha, len(keys), *keys, *arguments


COMMIT = LuaScript((files(__package__) / "commit.lua").read_text())
# One script call costs the client far less than a pipeline of as many commands.
READ_ENDS = LuaScript("""#!lua flags=no-writes
local values, heads = {}, tonumber(ARGV[1])
for i = 1, #KEYS do values[i] = redis.call('GETRANGE', KEYS[i], i <= heads and '0' or ARGV[2], '-1') end
return values
""")
_WRITE_COPIES = LuaScript("""#!lua
local at = 2
for _, key in ipairs(KEYS) do
  local renews, last = ARGV[at + 1] == '1', at + 2 + tonumber(ARGV[at + 2])
  redis.call(ARGV[at], key, unpack(ARGV, at + 3, last))
  if renews then redis.call('PEXPIRE', key, ARGV[1])
  elseif ARGV[at] ~= 'DEL' then redis.call('PEXPIRE', key, ARGV[1], 'NX') end
  at = last + 1
end
""")
_START_COPIES = LuaScript("""#!lua
for _, key in ipairs(KEYS) do
  redis.call('HSETNX', key, ARGV[2], ARGV[3])
  redis.call('PEXPIRE', key, ARGV[1])
end
""")
_COPIES_AT_ONCE = 1000

type Copy = tuple[str, str, bool, Sequence[str | bytes]]
"""A key, a command for it, whether its expiry is put off, and the command's other arguments."""

_decode_head = msgspec.msgpack.Decoder(Head).decode


class Store:
    """Safe to share between threads. It is the same to its callers on one Redis, under Sentinel and on a cluster."""

    def __init__(self, settings: ServerSettings) -> None:
        self.redis = connect(settings)
        self.keys = Keys(settings.key_prefix)

    def run(self, commands: Sequence[Sequence[Any]], again: bool = True) -> list[Any]:
        """In one trip to each node."""
        try:
            if len(commands) == 1:
                return [self.redis.execute_command(*commands[0])]
            pipeline = self.redis.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)
            results: list[Any] = pipeline.execute()
        except NoScriptError:
            self.load_scripts()
            if not again:
                raise
            return self.run(commands, again=False)
        return results

    def load_scripts(self) -> None:
        for script in COMMIT, READ_ENDS, _WRITE_COPIES, _START_COPIES:
            self.redis.script_load(script.source)

    def reached_together(self, shards: Collection[int]) -> list[list[int]]:
        """The groups of shards that one script can read."""
        return [[shard] for shard in shards] if isinstance(self.redis, RedisCluster) else [list(shards)]

    def write_copies(self, copies: Sequence[Copy], ttl_ms: int) -> None:
        calls = []
        for some in self._in_calls(copies):
            arguments: list[Any] = [ttl_ms]
            for _, command, renews, others in some:
                arguments += command, b"1" if renews else b"0", len(others), *others
            calls.append(_WRITE_COPIES.call([key for key, *_ in some], arguments))
        self.run(calls)

    def start_copies(self, keys: Sequence[str], field: str, value: bytes, ttl_ms: int) -> None:
        """Give each the field, unless it has it."""
        self.run([_START_COPIES.call(some, (ttl_ms, field, value)) for some in self._in_calls(keys)])

    def _in_calls[T](self, copies: Sequence[T]) -> Iterator[Sequence[T]]:
        """They lie outside the shards. In a cluster each has a slot of its own, and so a call of its own."""
        size = 1 if isinstance(self.redis, RedisCluster) else _COPIES_AT_ONCE
        return (copies[start : start + size] for start in range(0, len(copies), size))

    def read(self, table: str, keys: Sequence[Any]) -> list[bytes | None]:
        """From one of the intake's tables."""
        values: list[bytes | None] = self.redis.hmget(self.keys.table(table), keys)
        return values

    def read_at(self, table: str, keys: Sequence[Any]) -> tuple[Head, list[bytes | None]]:
        """The same, with a head that the values are no older than."""
        head, values = self.run([("GET", self.keys.head(INTAKE, 0)), ("HMGET", self.keys.table(table), *keys)])
        return self.heads(INTAKE, [head])[0], values

    def read_all(self, table: str, shard: int | None = None) -> dict[bytes, bytes]:
        """A whole table, in pieces so that a large one does not hold Redis up."""
        return dict(self.redis.hscan_iter(self.keys.table(table, shard), count=10_000))

    def stored_heads(self, stage: str) -> list[bytes]:
        shards = range(1 if stage == INTAKE else SHARDS)
        get_all = self.redis.mget_nonatomic if isinstance(self.redis, RedisCluster) else self.redis.mget
        return [head or b"" for head in get_all([self.keys.head(stage, shard) for shard in shards])]

    def heads(self, stage: str, stored: list[bytes] | None = None) -> list[Head]:
        if b"unfinished" in (stored := stored or self.stored_heads(stage)):
            raise UserError(TORN)
        offsets = [] if all(stored) else first_offsets(self.redis, self.keys).get(stage, [0])
        return [
            _decode_head(head) if head else Head(shard % len(offsets), offsets[shard % len(offsets)])
            for shard, head in enumerate(stored)
        ]

    def batches_done(self) -> int:
        """Every batch reaches every shard of the predictor, whose outputs are delivered before it commits."""
        return min(head.batch for head in self.heads(PREDICT))

    def values_of_all(self, tables: Sequence[str], batch: int) -> list[list[bytes]]:
        """For each of the predictors' tables, the values in all shards, as they stand after that batch."""
        before = [(head.token, head.batch) for head in self.heads(PREDICT)]
        found = self.run([("HVALS", self.keys.table(table, shard)) for table in tables for shard in range(SHARDS)])
        if before != [(head.token, batch) for head in self.heads(PREDICT)]:
            raise Fenced
        return [
            [value for own in found[start : start + SHARDS] for value in own] for start in range(0, len(found), SHARDS)
        ]

    def counts(self, stages: Iterable[str] = (INTAKE, DETECT, PREDICT)) -> Counter[str]:
        return sum((Counter(head.counts) for stage in stages for head in self.heads(stage) if head.counts), Counter())


@contextmanager
def open_store(settings: ServerSettings, older_too: bool = False) -> Iterator[Store]:
    """A checked store for a command, whose Redis errors become one line that says what to do."""
    store = Store(settings)
    with store.redis, explaining_redis_errors(store.redis), whole_cluster(store.redis, settings) as store.redis:
        check_server(store.redis, settings)
        (stored_format if older_too else check_format)(store.redis, store.keys)
        yield store
