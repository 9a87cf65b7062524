"""The people whom a batch touches, read from the store when first needed and written back together."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import filterfalse
from typing import Protocol

import msgspec

from whenwhere.common.arrays import Records
from whenwhere.forecast.company.ties import Companions
from whenwhere.forecast.history import RECORD, place_and_time, tidy
from whenwhere.forecast.model import Filter, FriendLogs
from whenwhere.forecast.trials import CompanyTrial, Trial
from whenwhere.messages.outputs import Predictability

_SPARE_RECORDS = 16


class Memory(msgspec.Struct, array_like=True):
    """What is kept of a person's meetings beside the filter. All but `companions` is of the latest one."""

    seq: int = 0
    meeting_id: str = ""
    at: float = 0.0
    companions: Companions = msgspec.field(default_factory=dict)
    gaps_s: tuple[float, float | None, float | None] = (0.0, None, None)
    where: bytes = b""
    """The forecast's median, p10 and p90 from `at`, and its place keys, for scoring it at the next meeting."""
    revision: int = 0
    as_of: float = 0.0
    drew_on: list[str] = msgspec.field(default_factory=list)
    """The friends behind the prediction as it now stands."""
    hotspots: bytes = b""
    trial: Trial | None = None
    company_trials: list[CompanyTrial] = msgspec.field(default_factory=list)
    epoch: int = 0
    trials: int = 0
    """How many they have had in that epoch."""
    lessons: int = 0
    """The number under which their next is stored."""


@dataclass(slots=True)
class Person:
    memory: Memory = field(default_factory=Memory)
    filter: Filter = field(default_factory=dict)


class PeopleStore(Protocol):
    def people(self, users: Sequence[str]) -> list[Person]: ...

    def histories(self, users: Sequence[str], last_bytes: int = 0) -> list[bytes]:
        """Whole logs, or only their ends."""


class NobodyStored:
    """The store for a replay, whose people live in memory alone."""

    def people(self, users: Sequence[str]) -> list[Person]:
        return [Person() for _ in users]

    def histories(self, users: Sequence[str], last_bytes: int = 0) -> list[bytes]:
        return [b""] * len(users)


class People:
    def __init__(self, store: PeopleStore, visits_kept: int, friend_records: int) -> None:
        self.logs: defaultdict[str, bytearray] = defaultdict(bytearray)
        """What has been read of each log, then what was appended. For any other change it is replaced."""
        self.persons: dict[str, Person] = {}
        self.whole: set[str] = set()
        """Whose logs were read whole, and are written back whole."""
        self.predictability: dict[str, Predictability] = {}
        self.measured_bytes: dict[str, int] = {}
        """The length of each log when its predictability was measured."""
        self.erased: set[str] = set()
        self._read_whole: set[str] = set()
        self._store = store
        self._stored_bytes: dict[str, int] = {}
        self._enough_from: dict[str, int] = {}
        """For logs of which only the end was read, the time from which that has as many records as a model reads."""
        self._visits_kept = visits_kept
        self._tail_bytes = friend_records * RECORD.itemsize
        self._read_bytes = self._tail_bytes + _SPARE_RECORDS * RECORD.itemsize

    def view(self, friend_records: int) -> People:
        """For reading, where all of everyone is in hand. It leaves no trace of an id that is asked about."""
        return People(_InHand(self), self._visits_kept, friend_records)

    def load_persons(self, users: Iterable[str]) -> None:
        if missing := list(filterfalse(self.persons.__contains__, set(users))):
            self.persons.update(zip(missing, self._store.people(missing), strict=True))

    def load_histories(self, users: Iterable[str]) -> None:
        self.load_to_peek(users := set(users))
        self.whole |= users

    def load_to_peek(self, users: Iterable[str]) -> None:
        if missing := set(users) - self._read_whole:
            self._load_logs(list(missing), 0)
            self._read_whole |= missing

    def load_tails(self, users: Iterable[str]) -> None:
        self._load_logs([user for user in users if user not in self._stored_bytes], self._read_bytes)

    def person(self, user: str) -> Person:
        if user not in self.persons:
            self.load_persons([user])
        return self.persons[user]

    def history(self, user: str) -> Records:
        """The person's whole log, tidied."""
        if user not in self.whole:
            self.load_histories([user])
        records = tidy(self.logs[user], self._visits_kept)
        if (tidied := records.tobytes()) != self.logs[user]:
            self.logs[user] = bytearray(tidied)
        return records

    def friends(self, users: list[str], before: float) -> FriendLogs:
        """With enough of each one's log from before a time, although another shard may be further on."""
        if not self._stored_bytes.keys() >= set(users):
            self.load_tails(users)
        if self._enough_from:
            self.load_to_peek([user for user in self._enough_from.keys() & users if before < self._enough_from[user]])
        return FriendLogs.of(users, self.logs)

    def peek(self, user: str) -> Records:
        """As `history`, but not to be written back, which would put off an idle person's expiry."""
        if user not in self._read_whole:
            self.load_to_peek([user])
        return tidy(self.logs[user], self._visits_kept)

    def erase(self, user: str) -> None:
        self.erased.add(user)
        self.predictability.pop(user, None)
        self.measured_bytes.pop(user, None)
        self.whole.add(user)
        self._read_whole.add(user)
        self.logs[user], self.persons[user], self._stored_bytes[user] = bytearray(), Person(), 0

    def appended(self) -> dict[str, bytes]:
        """The new records of those whose logs were not read whole."""
        stored, whole = self._stored_bytes, self.whole
        return {
            user: bytes(log[start:])
            for user, log in self.logs.items()
            if len(log) > (start := stored.get(user, 0)) and user not in whole
        }

    def _load_logs(self, users: list[str], last_bytes: int) -> None:
        if users:
            for user, stored in zip(users, self._store.histories(users, last_bytes), strict=True):
                log = bytearray(stored)
                log += self.logs.get(user, b"")[self._stored_bytes.get(user, 0) :]
                self.logs[user], self._stored_bytes[user] = log, len(stored)
                if len(stored) == last_bytes > 0:
                    self._enough_from[user] = place_and_time(stored[self._tail_bytes - RECORD.itemsize :])[1] + 1


class _InHand:
    def __init__(self, people: People) -> None:
        self._people = people

    def people(self, users: Sequence[str]) -> list[Person]:
        return [self._people.persons.get(user) or Person() for user in users]

    def histories(self, users: Sequence[str], last_bytes: int = 0) -> list[bytes]:
        return [bytes(self._people.logs.get(user, b"")[-last_bytes:]) for user in users]
