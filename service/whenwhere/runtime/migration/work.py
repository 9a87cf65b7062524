"""What each step of a migration works with."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from whenwhere.common.table import Writes
from whenwhere.places.scheme import Places
from whenwhere.runtime.storage.keys import starting
from whenwhere.runtime.storage.people import StoredPeople
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import WorkerSettings

_AT_ONCE = 500


class Work:
    def __init__(self, settings: WorkerSettings, store: Store, places: Places, say: Callable[[str], None]) -> None:
        self.settings = settings
        self.store = store
        self.stored = StoredPeople(store)
        self.places = places.reading(store.read)
        self.say = say
        self.at_end = store.redis.pipeline()
        """Commands to apply together with the note that the step is done."""

    def people(self) -> Iterator[list[str]]:
        """Everyone who has a history, once each."""
        keys = self.store.keys
        return chunks(map(keys.user_of, sorted(set(self.store.redis.scan_iter(keys.people_patterns()[1], count=5000)))))

    def fields(self, table: str) -> Iterator[list[str]]:
        return chunks(
            field.decode() for field, _ in self.store.redis.hscan_iter(self.store.keys.table(table), count=5000)
        )

    def old_tables(self, start: str) -> list[str]:
        keys = self.store.keys
        found = set(self.store.redis.scan_iter(starting(keys.format_1_table(start)), count=5000))
        return sorted(key.decode().removeprefix(keys.state_start) for key in found)

    def read_old(self, table: str) -> dict[bytes, bytes]:
        return dict(self.store.redis.hscan_iter(self.store.keys.format_1_table(table), count=10_000))

    def drop_old(self, *starts: str) -> None:
        for table in chain.from_iterable(map(self.old_tables, starts)):
            self.at_end.unlink(self.store.keys.format_1_table(table))

    def write(self, writes: Writes, pipeline: Any = None, shard: int | None = None) -> None:
        commands = self.store.redis.pipeline() if pipeline is None else pipeline
        for table, values in writes.items():
            if kept := {field: value for field, value in values.items() if value}:
                commands.hset(self.store.keys.table(table, shard), mapping=kept)
            if gone := values.keys() - kept.keys():
                commands.hdel(self.store.keys.table(table, shard), *gone)
        if pipeline is None:
            commands.execute()


def chunks(names: Iterator[str]) -> Iterator[list[str]]:
    while chunk := list(islice(names, _AT_ONCE)):
        yield chunk
