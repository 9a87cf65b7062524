"""Format 1's histories and predictions, which could hold friends' homes and name former friends."""

from contextlib import aclosing
from hashlib import blake2b
from math import inf
from typing import Any

import msgspec
import numpy as np

from whenwhere.common.arrays import Records
from whenwhere.forecast.history import MEETING, PUBLIC, RECORD
from whenwhere.forecast.model import Filter
from whenwhere.forecast.weights import load_weights
from whenwhere.forecast.where.discretion import usable
from whenwhere.messages.batches import shard_of
from whenwhere.messages.friend_lists import FriendLists, friends_at
from whenwhere.messages.outputs import Prediction, identified
from whenwhere.places.hotspots import HOTSPOT
from whenwhere.places.local_time import zone_of
from whenwhere.places.visitors import Visitors
from whenwhere.predictor.friends import looked_at
from whenwhere.predictor.people import Memory, Person
from whenwhere.predictor.predictor import make_model
from whenwhere.predictor.watchlist import WATCH_TABLE, Watchlist
from whenwhere.runtime.client.last_records import last_records
from whenwhere.runtime.migration.work import Work
from whenwhere.runtime.storage.people import StoredPerson
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.streaming.connection import open_admin
from whenwhere.runtime.streaming.sender import Message, Sender
from whenwhere.runtime.streaming.topics import Topics

_json = msgspec.json.encode


async def convert_histories(work: Work) -> None:
    store, visitors = work.store, Visitors(work.store.read, work.settings.min_visitors)
    for users in work.people():
        with store.redis.pipeline() as pipeline:
            for user, log in zip(users, work.stored.histories(users), strict=True):
                records = np.frombuffer(log, RECORD).copy()
                _move_meetings_to_own_places(records, visitors)
                records["flags"] = records["flags"] & MEETING | PUBLIC * visitors.judge(records["place"])
                pipeline.set(store.keys.log(user), records.tobytes(), xx=True, keepttl=True)
            work.write(visitors.flush(), pipeline)
            pipeline.execute()


def _move_meetings_to_own_places(records: Records, visitors: Visitors) -> None:
    """A meeting was recorded at its first check-in's place. One older than all check-ins stays there, if public."""
    visits = np.sort(records[records["flags"] & MEETING == 0], order="time")
    if len(visits):
        before = visits["time"].searchsorted(records["time"], "right") - 1
        stays = np.isin(records["place"], visits["place"]) | ((before < 0) & visitors.judge(records["place"]))
        records["place"] = np.where(stays, records["place"], visits["place"][np.maximum(before, 0)])


async def convert_predictions(work: Work) -> None:
    """Kafka is told before Redis, so that an interruption can only repeat a revision."""
    settings, store, topic = work.settings, work.store, Topics(work.settings).predictions
    published = {key.decode(): (at, digest) for (at, key), digest in (await last_records(settings, _digest)).items()}
    cleaner = _Cleaner(work)
    async with open_admin(settings), aclosing(Sender(settings)) as sender:
        for users in work.people():
            messages, watches = list[Message](), Watchlist()
            with store.redis.pipeline() as pipeline:
                keys = list(map(store.keys.user, users))
                fields = store.run([("HMGET", key, "prediction", "memory", "filter") for key in keys])
                expiries = store.run([("PEXPIRETIME", key) for key in keys])
                for user, key, (stored, memory, state), expiry in zip(users, keys, fields, expiries, strict=True):
                    partition, digest = published.pop(user, (None, None)) if stored else (None, None)
                    if not memory:
                        continue
                    old, memory = msgspec.json.decode(stored), msgspec.json.decode(memory, type=Memory)
                    new = cleaner.cleaned(user, old, memory)
                    is_revised = new != old or digest not in (None, _digest(stored))
                    value = _in_format_2(new, is_revised)
                    if is_revised and partition is not None:
                        messages.append((topic, partition, user.encode(), value))
                    record = StoredPerson.of(Person(memory, cleaner.filter_of(user, state)), value)
                    watches.watch(user, cleaner.last_place(user), memory.at, memory.at, inf)
                    pipeline.set(
                        store.keys.person(user), msgspec.msgpack.encode(record), pxat=expiry if expiry > 0 else None
                    )
                    pipeline.hset(key, mapping={"prediction": value, "filter": record.filter}).hdel(key, "memory")
                for user, watch in watches.flush().items():
                    work.write({WATCH_TABLE: {user: watch}}, pipeline, shard_of(user))
                await sender.send(messages)
                pipeline.execute()
        await sender.send((topic, partition, user.encode(), None) for user, (partition, _) in published.items())


class _Cleaner:
    def __init__(self, work: Work) -> None:
        self._store, self._stored = work.store, work.stored
        self._visitors = Visitors(work.store.read, work.settings.min_visitors)
        self._model = make_model(work.settings, load_weights(work.settings.weights))
        self._reached = Progress.load(work.store).state.reached

    def cleaned(self, user: str, old: Prediction, memory: Memory) -> Prediction:
        """The prediction without what the person may not be told. Fills in `memory` to match."""
        friends = friends_at(FriendLists(self._store.read)[user], self._reached)
        companions = {friend: tie for friend, tie in memory.companions.items() if friend in friends}
        company = [one for one in old["with"] if one["user_id"] in friends]
        chosen = looked_at(friends, companions, self._model.friends_read)
        memory.as_of, memory.drew_on = memory.at, sorted({*chosen, *(one["user_id"] for one in company)})

        listed = np.frombuffer(memory.where, np.int64)
        is_nearby = np.array([place["reason"] == "nearby" for place in old["where"]], bool)
        kept = np.isin(listed, self._own_and_friends(user, chosen)) | (is_nearby & self._visitors.judge(listed))
        memory.where = listed[kept].tobytes()
        self._visitors.flush()
        return old | {"where": [place for place, keep in zip(old["where"], kept, strict=True) if keep], "with": company}

    def last_place(self, user: str) -> int:
        """Of their latest meeting."""
        log = self._stored.log(user)
        return int(np.append(log["place"][-1], log["place"][log["flags"] & MEETING != 0])[-1])

    def filter_of(self, user: str, stored: bytes) -> Filter:
        state = msgspec.json.decode(stored, type=Filter)
        return state | (
            {"zone": str(zone_of(self.last_place(user))), "turns": [], "unexplained": 1.0}
            if "log_rates" in state
            else {}
        )

    def _own_and_friends(self, user: str, friends: list[str]) -> Any:
        own = self._stored.log(user)
        logs = self._stored.histories(friends, self._model.friend_records * RECORD.itemsize)
        records = np.frombuffer(b"".join(logs), RECORD)
        ends = np.cumsum([len(log) // RECORD.itemsize for log in logs], dtype=np.int64)
        return np.append(own["place"], records["place"][usable(own, records, ends, np.zeros(0, HOTSPOT))])


def _in_format_2(old: Prediction, is_revised: bool) -> bytes:
    new: Any = {"id": "", "revision": int(is_revised), "cause": "friends" if is_revised else "meeting"}
    where = [{"category": None} | place for place in old["where"]]
    return identified(new | old | {"where": where}, b"")


def _digest(value: bytes) -> bytes:
    return blake2b(value, digest_size=8).digest()
