"""Reading the stored state."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import msgspec
import numpy as np

from whenwhere.common.arrays import Records
from whenwhere.forecast.history import RECORD
from whenwhere.forecast.model import Filter
from whenwhere.messages.outputs import Prediction
from whenwhere.predictor.people import Memory, Person
from whenwhere.runtime.storage.connection import check_server, connect, explaining_redis_errors
from whenwhere.runtime.storage.keys import Keys
from whenwhere.runtime.storage.meta import check_format, stored_format
from whenwhere.settings import ServerSettings

_decode_memory = msgspec.json.Decoder(Memory).decode
_decode_filter = msgspec.json.Decoder(Filter).decode

# One script call costs the client far less than a pipeline of as many commands.
_READ_PEOPLE = """#!lua flags=no-writes
local values = {}
for i = 2, #ARGV do values[i - 1] = redis.call('HMGET', ARGV[1] .. ARGV[i] .. '}', 'memory', 'filter') end
return values
"""
_READ_HISTORIES = """#!lua flags=no-writes
local values = {}
for i = 3, #ARGV do values[i - 2] = redis.call('GETRANGE', ARGV[1] .. ARGV[i] .. '}', ARGV[2], '-1') end
return values
"""


class Store:
    """Safe to share between threads."""

    def __init__(self, settings: ServerSettings) -> None:
        self.redis = connect(settings)
        self.keys = Keys(settings.key_prefix)
        self._read_people = self.redis.register_script(_READ_PEOPLE)
        self._read_histories = self.redis.register_script(_READ_HISTORIES)

    def read(self, table: str, keys: Sequence[Any]) -> list[bytes | None]:
        values: list[bytes | None] = self.redis.hmget(self.keys.table(table), keys)
        return values

    def read_all(self, table: str) -> dict[bytes, bytes]:
        """A whole table, in pieces so that a large one does not hold Redis up."""
        return dict(self.redis.hscan_iter(self.keys.table(table), count=10_000))

    def people(self, users: Sequence[str]) -> list[Person]:
        return [
            Person(_decode_memory(memory), _decode_filter(state)) if memory else Person()
            for memory, state in self._read_people(args=[self.keys.user_start, *users])
        ]

    def prediction(self, user: str) -> Prediction | None:
        stored = self.redis.hget(self.keys.user(user), "prediction")
        return msgspec.json.decode(stored) if stored else None

    def histories(self, users: Sequence[str], last_bytes: int = 0) -> list[bytes]:
        logs: list[bytes] = self._read_histories(args=[self.keys.history_start, -last_bytes, *users])
        return logs

    def log(self, user: str) -> Records:
        """A person's history as it is stored, untidied."""
        return np.frombuffer(self.histories([user])[0], RECORD)

    def counts(self) -> Counter[str]:
        return Counter({name.decode(): int(count) for name, count in self.redis.hgetall(self.keys.counts).items()})


@contextmanager
def open_store(settings: ServerSettings, older_too: bool = False) -> Iterator[Store]:
    """A checked store for a command, whose Redis errors become one line that says what to do."""
    store = Store(settings)
    with store.redis, explaining_redis_errors(store.redis):
        check_server(store.redis, settings)
        (stored_format if older_too else check_format)(store.redis, store.keys)
        yield store
