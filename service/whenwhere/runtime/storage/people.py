"""Writing people's state."""

from collections.abc import Mapping
from itertools import chain

import msgspec

from whenwhere.forecast.history import RECORD
from whenwhere.messages.batches import by_partition
from whenwhere.messages.outputs import Predictability
from whenwhere.predictor.people import People, Person
from whenwhere.runtime.storage.lease import Changes

MAX_TRAIL = 64
"""Check-ins by which a stored `predictability` may trail before it is brought up to date ahead of new work."""

_json = msgspec.json.encode


class PeopleWriter:
    def __init__(self, partitions: int, idle_days: float, after_one_visit: Predictability) -> None:
        self._partitions = partitions
        self._ttl_ms = round(idle_days * 86_400_000)
        self._after_one_visit = _json(after_one_visit)

    def write(self, people: People, changes: Changes, published: Mapping[str, bytes | None]) -> None:
        """`published` has the last message that this batch sends for each person, if it sends any."""
        keys = changes.keys
        for user in people.erased:
            changes.command("DEL", keys.user(user), keys.history(user))
        for user in people.whole:
            if log := people.logs[user]:
                changes.command("SET", keys.history(user), bytes(log), "PX", self._ttl_ms)
        for partition, users in by_partition(people.whole, people.whole, self._partitions).items():
            changes.command_for_all("HDEL", keys.stale(partition), users)
        for user in people.persons.keys() | people.predictability.keys():
            if fields := _fields(people.persons.get(user), published.get(user), people.predictability.get(user)):
                changes.command("HSET", keys.user(user), *fields)
                # What a friend does must not put off an idle person's expiry.
                changes.command("PEXPIRE", keys.user(user), self._ttl_ms, *(() if user in people.whole else ["NX"]))
        self._append(people.appended(), changes)

    def _append(self, appended: dict[str, bytes], changes: Changes) -> None:
        keys = changes.keys
        changes.appends += keys.user_start, keys.history_start, self._ttl_ms, self._after_one_visit
        changes.appends += RECORD.itemsize, MAX_TRAIL
        for partition, items in by_partition(appended.items(), appended, self._partitions).items():
            changes.appends += keys.stale(partition), len(items), *chain.from_iterable(items)


def _fields(person: Person | None, published: bytes | None, predictability: Predictability | None) -> list[str | bytes]:
    fields: list[str | bytes] = ["predictability", _json(predictability)] if predictability else []
    if person and person.memory.seq:
        fields += "memory", _json(person.memory), "filter", _json(person.filter)
        if published:
            fields += "prediction", published
    return fields
