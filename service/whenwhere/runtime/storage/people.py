"""People's state in their shards, and its public copy."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain
from typing import Any

import msgspec
import numpy as np
from cramjam import zstd

from whenwhere.common.arrays import Records
from whenwhere.forecast.history import RECORD
from whenwhere.forecast.model import Filter
from whenwhere.messages.batches import by_shard
from whenwhere.messages.outputs import Predictability, Prediction
from whenwhere.predictor.people import Memory, People, Person
from whenwhere.runtime.storage.keys import PREDICT
from whenwhere.runtime.storage.lease import Changes
from whenwhere.runtime.storage.store import READ_ENDS, Copy, Fenced, Store

MAX_TRAIL = 64
"""Check-ins by which a stored `predictability` may trail before it is brought up to date ahead of new work."""
STALE_TABLE = "stale"
"""The people whose public copy may trail, or with a zero, may have been lost."""

_json = msgspec.json.encode


class StoredPerson(msgspec.Struct, array_like=True):
    memory: Memory
    filter: bytes
    prediction: bytes
    """JSON, compressed. It is kept for making the public copy again, should another node lose that."""

    @classmethod
    def of(cls, person: Person, prediction: bytes) -> StoredPerson:
        return cls(person.memory, _json(person.filter), bytes(zstd.compress(prediction, level=1)))

    def published(self) -> bytes:
        return bytes(zstd.decompress(self.prediction))


_decode_person = msgspec.msgpack.Decoder(StoredPerson).decode
_decode_filter = msgspec.json.Decoder(Filter).decode


class StoredPeople:
    """Reads people. Raises if a shard in `held` no longer has that head."""

    def __init__(self, store: Store, held: Mapping[int, bytes] | None = None) -> None:
        self.read: dict[str, StoredPerson] = {}
        self._store, self._held = store, held or {}

    def people(self, users: Sequence[str]) -> list[Person]:
        stored = self._read(users, self._store.keys.person, 0)
        self.read |= {user: _decode_person(value) for user, value in zip(users, stored, strict=True) if value}
        found = map(self.read.get, users)
        return [Person(one.memory, _decode_filter(one.filter)) if one else Person() for one in found]

    def prediction(self, user: str) -> Prediction | None:
        self.people([] if user in self.read else [user])
        return msgspec.json.decode(self.read[user].published()) if user in self.read else None

    def histories(self, users: Sequence[str], last_bytes: int = 0) -> list[bytes]:
        return self._read(users, self._store.keys.log, last_bytes)

    def log(self, user: str) -> Records:
        """A person's history as it is stored, untidied."""
        return np.frombuffer(self.histories([user])[0], RECORD)

    def _read(self, users: Sequence[str], key_of: Any, last_bytes: int) -> list[bytes]:
        store, shards, found = self._store, by_shard(users, users), dict[str, bytes]()
        groups, calls = store.reached_together(shards) if shards else [], []
        for group in groups:
            keys = [store.keys.head(PREDICT, shard) for shard in group]
            for shard in group:
                keys += map(key_of("", shard).__add__, shards[shard])
            calls.append(READ_ENDS.call(keys, [len(group), -last_bytes]))
        for group, values in zip(groups, store.run(calls), strict=True):
            if any(self._held.get(shard, head) != head for shard, head in zip(group, values, strict=False)):
                raise Fenced
            found.update(zip(chain.from_iterable(map(shards.__getitem__, group)), values[len(group) :], strict=True))
        return list(map(found.__getitem__, users))


class PeopleWriter:
    def __init__(self, store: Store, idle_days: float, after_one_visit: Predictability) -> None:
        self._store, self._keys = store, store.keys
        self._ttl_ms = round(idle_days * 86_400_000)
        self._after_one_visit = _json(after_one_visit)

    def write(
        self,
        people: People,
        stored: StoredPeople,
        published: Mapping[str, bytes | None],
        changes: Callable[[int], Changes],
    ) -> list[Copy]:
        """Returns the changes to the public copies. `published` has each person's last message of this batch.

        Only people in `people.whole` have their expiry put off: what a friend or a repair does must not.
        """
        keys, appended, copies = self._keys, people.appended(), list[Copy]()
        for shard, own in by_shard(appended, appended).items():
            changes(shard).keys += keys.table(STALE_TABLE, shard), *map(keys.log("", shard).__add__, own)
            changes(shard).arguments = [
                len(own),
                self._ttl_ms,
                MAX_TRAIL * RECORD.itemsize,
                *own,
                *map(appended.__getitem__, own),
            ]
        for shard, users in by_shard(touched := people.whole | people.persons.keys(), touched).items():
            for user in users:
                person, prediction = people.persons.get(user), published.get(user)
                before, renews = None if user in people.erased else stored.read.get(user), user in people.whole
                record = StoredPerson.of(person, prediction) if person and prediction else before
                self._store_person(changes(shard), user, shard, people, record)
                if user in people.erased:
                    copies.append(self.deletion(user))
                if prediction or user in people.predictability:
                    copies.append(self.copy(user, people.predictability.get(user), record, prediction, renews))
            changes(shard).for_all("HDEL", STALE_TABLE, [user for user in users if user in people.whole])
        return copies

    def copy(
        self, user: str, measured: Predictability | None, record: StoredPerson | None, sent: bytes | None, renews: bool
    ) -> Copy:
        fields: list[str | bytes] = ["predictability", _json(measured)] if measured else []
        if record:
            fields += "filter", record.filter, "prediction", sent or record.published()
        return self._keys.user(user), "HSET", renews, fields

    def deletion(self, user: str) -> Copy:
        return self._keys.user(user), "DEL", False, ()

    def publish(self, copies: list[Copy]) -> None:
        self._store.write_copies(copies, self._ttl_ms)

    def welcome(self, users: list[str], visited_once: Iterable[str]) -> None:
        """Give people whom a commit has found to be new their public copy. Until then they stand as stale."""
        keys = list(map(self._keys.user, users))
        self._store.start_copies(keys, "predictability", self._after_one_visit, self._ttl_ms)
        settled = by_shard(once := list(visited_once), once)
        self._store.run([("HDEL", self._keys.table(STALE_TABLE, shard), *own) for shard, own in settled.items()])

    def _store_person(
        self, changes: Changes, user: str, shard: int, people: People, record: StoredPerson | None
    ) -> None:
        values = {self._keys.person(user, shard): record and msgspec.msgpack.encode(record)}
        if user in people.whole:
            values[self._keys.log(user, shard)] = bytes(people.logs[user])
        for key, value in values.items():
            if value:
                changes.command(
                    "SET", key, value, *(["PX", self._ttl_ms] if user in people.whole else ["XX", "KEEPTTL"])
                )
            elif user in people.erased or value is not None:
                changes.command("DEL", key)
