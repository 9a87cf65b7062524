"""What each step of a migration works with."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from whenwhere.common.table import Writes
from whenwhere.places.scheme import Places
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import WorkerSettings

_AT_ONCE = 500


class Work:
    def __init__(self, settings: WorkerSettings, store: Store, places: Places, say: Callable[[str], None]) -> None:
        self.settings = settings
        self.store = store
        self.places = places.reading(store.read)
        self.say = say
        self.at_end = store.redis.pipeline()
        """Commands to apply together with the note that the step is done."""

    def people(self) -> Iterator[list[str]]:
        """Everyone who has a history, once each."""
        start = self.store.keys.history_start
        found = set(self.store.redis.scan_iter(self.store.keys.starting(start), count=5000))
        return _chunks(key.decode()[len(start) : -1] for key in sorted(found))

    def fields(self, table: str) -> Iterator[list[str]]:
        return _chunks(
            field.decode() for field, _ in self.store.redis.hscan_iter(self.store.keys.table(table), count=5000)
        )

    def write(self, writes: Writes, pipeline: Any = None) -> None:
        commands = self.store.redis.pipeline() if pipeline is None else pipeline
        for table, values in writes.items():
            if kept := {field: value for field, value in values.items() if value}:
                commands.hset(self.store.keys.table(table), mapping=kept)
            if gone := values.keys() - kept.keys():
                commands.hdel(self.store.keys.table(table), *gone)
        if pipeline is None:
            commands.execute()


def _chunks(names: Iterator[str]) -> Iterator[list[str]]:
    while chunk := list(islice(names, _AT_ONCE)):
        yield chunk
