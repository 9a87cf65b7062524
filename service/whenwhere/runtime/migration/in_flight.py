"""The work that was between format 1's stages, in Redis. It becomes the first batches in Kafka."""

import time
from collections import defaultdict
from contextlib import aclosing
from math import inf
from typing import Any
from zlib import crc32

import msgspec
import numpy as np

from whenwhere.detector.finder import STAYS_TABLE
from whenwhere.forecast.history import MEETING, RECORD
from whenwhere.messages.batches import (
    SHARDS,
    Accompanied,
    Batch,
    Erased,
    Event,
    FriendLost,
    Joined,
    by_area,
    in_order,
    shard_of,
)
from whenwhere.messages.friend_lists import FriendLists, friends_at
from whenwhere.messages.sightings import SIGHTING, Sightings
from whenwhere.runtime.migration.work import Work
from whenwhere.runtime.storage.keys import DETECT, INTAKE, PREDICT
from whenwhere.runtime.storage.meta import first_offsets
from whenwhere.runtime.storage.progress import Progress, Stretch
from whenwhere.runtime.storage.store import Head
from whenwhere.runtime.streaming.connection import open_admin
from whenwhere.runtime.streaming.intake_stage import to_detectors
from whenwhere.runtime.streaming.pieces import Label
from whenwhere.runtime.streaming.sender import Message, Sender
from whenwhere.runtime.streaming.topics import Topics, end_offsets, ensure_topics

_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.decode
_OLD_EVENTS_PER_CHECK_IN = 1 << 20
_CONVERTED = "converted:batches"


async def send_outboxes(work: Work) -> None:
    async with open_admin(work.settings), aclosing(Sender(work.settings)) as sender:
        for table in work.old_tables("outbox:"):
            for box in work.read_old(table).values():
                await sender.send(_decode(box, type=list[Message]))
    work.drop_old("outbox:")


async def convert_in_flight(work: Work) -> None:
    store, reached = work.store, Progress.load(work.store).state.reached
    parts, latest = defaultdict[int, list[Batch]](list), dict[str, int]()
    for number, partition, *_, parcel in _parcels(work, DETECT):
        parts[number].append(_batch(work, _decode(parcel), partition, reached))
    for number, *_, parcel in _parcels(work, PREDICT):
        events = [Event(order, user, _what(work, user, old, latest, reached)) for order, user, old in _decode(parcel)]
        parts[number].append(Batch(watermark=-inf, events=events))
    batches = {number: _merged(work, parts[old]) for number, old in enumerate(sorted(parts), 1)}
    for number, batch in batches.items():
        work.at_end.hset(store.keys.format_1_table(_CONVERTED), number, _encode(batch))
    work.drop_old("parcels:")

    if old := store.redis.hget(store.keys.table("intake"), "progress"):
        progress = _decode(old)
        areas = (area for batch in batches.values() for area in batch.sightings.area)
        in_use = {
            0,
            *map(shard_of, areas),
            *(one for one in range(SHARDS) if store.redis.exists(store.keys.table(STAYS_TABLE, one))),
        }
        progress["state"]["watermarks"] = dict.fromkeys(in_use, min(progress["state"].pop("horizons").values()))
        # Format 1 had taken nothing from beyond its offsets.
        read = {tp: end for tp, end in progress["validated"].items() if end > progress["offsets"].get(tp, end)}
        progress["waiting"] = {tp: [Stretch(progress["offsets"][tp], end)] for tp, end in read.items()}
        work.write({"intake": {"progress": _encode(progress)}}, work.at_end)


def converted(work: Work) -> list[Batch]:
    stored = work.read_old(_CONVERTED)
    return [_decode(stored[number], type=Batch) for number in sorted(stored, key=int)]


async def send_in_flight(work: Work) -> None:
    """If it is repeated, the detectors know the batches by their numbers."""
    settings, store, topics = work.settings, work.store, Topics(work.settings)
    async with open_admin(settings) as admin, aclosing(Sender(settings)) as sender:
        ends = await end_offsets(settings, await ensure_topics(admin, settings, *topics.all), topics.of_stage)
        store.redis.hsetnx(store.keys.meta, "first_offsets", msgspec.json.encode(ends))
        first, batches = first_offsets(store.redis, store.keys), converted(work)
        in_use, partitions = Progress.load(store).state.watermarks, {one: len(first[one]) for one in (DETECT, PREDICT)}
        for number, batch in enumerate(batches, 1):
            own = dict.fromkeys(in_use, Sightings()) | by_area(batch.sightings)
            parts = {
                shard: msgspec.structs.replace(batch, sightings=own[shard], events=[] if shard else batch.events)
                for shard in sorted(own)
            }
            label = Label(number, int(time.time() * 1000), len(parts), partitions)
            await sender.send(to_detectors(topics.detect, parts, label))
    counts = {name.decode(): int(count) for name, count in work.read_old("counts").items()}
    work.at_end.set(store.keys.head(INTAKE, 0), _encode(Head(0, first[INTAKE][0], len(batches), counts=counts)))
    work.drop_old("counts", _CONVERTED)


def _parcels(work: Work, stage: str) -> list[Any]:
    """Each after its name: its batch's number, its partition, and the partition that made it."""
    return sorted((*map(int, name.split()), parcel) for name, parcel in work.read_old(f"parcels:{stage}").items())


def _merged(work: Work, parts: list[Batch]) -> Batch:
    """What the detectors had done already goes through them as events, which they pass on."""
    rows = np.concatenate([part.sightings.rows for part in parts])
    users, areas = ([one for part in parts for one in getattr(part.sightings, name)] for name in ("user_id", "area"))
    lists, rows["friends"] = FriendLists(work.store.read).joined(users)
    return Batch(
        watermark=max(part.watermark for part in parts),
        erased=sorted({user for part in parts for user in part.erased}),
        sightings=Sightings(rows.tobytes(), users, areas, {}, lists).take(rows["order"].argsort()),
        events=in_order(part.events for part in parts),
    )


def _batch(work: Work, parcel: Any, partition: int, reached: float) -> Batch:
    watermark, (times, users, lats, lons, venues, areas), positions, _, watermarks, _, erased = parcel
    rows = np.zeros(len(times), SIGHTING)
    rows["first"] = rows["seen"] = rows["since"] = times
    rows["lat"], rows["lon"], rows["watermark"] = lats, lons, watermarks
    rows["order"], rows["place"] = (
        np.multiply(positions, _OLD_EVENTS_PER_CHECK_IN),
        work.places.locate_all(lats, lons, venues),
    )
    rows["venue_sum"] = np.array([crc32(venue.encode()) for venue in venues], np.uint32)
    batch = Batch(watermark=watermark, erased=list(erased), sightings=Sightings(rows.tobytes(), users, areas))
    for user, friends in erased.items() if partition == 0 else ():
        batch.events += [
            Event(-1, user, Erased()),
            *(Event(-1, one, FriendLost(user, reached, True)) for one in friends),
        ]
    return batch


def _what(
    work: Work, user: str, old: Any, latest: dict[str, int], reached: float
) -> bytes | Joined | Accompanied | FriendLost | Erased:
    """`latest` follows the place of each person's last check-in."""
    match old:
        case bytes():
            record = np.frombuffer(old, RECORD).copy()
            record["flags"], latest[user] = 0, record["place"].item()
            return record.tobytes()
        case [0, meeting_id, at, start, place, _, size, present, _]:
            if user not in latest:
                history = work.stored.log(user)
                latest[user] = int(np.append(place, history["place"][history["flags"] & MEETING == 0])[-1])
            return Joined(
                meeting_id=meeting_id,
                at=at,
                start=start,
                meeting_place=place,
                own_place=latest[user],
                public=False,
                size=size,
                friend_count=len(friends_at(FriendLists(work.store.read)[user], at)),
                present=present,
                hotspots=b"",
            )
        case [1, meeting_id, friend]:
            return Accompanied(meeting_id, friend)
        case [2, friend]:
            return FriendLost(friend, reached, erased=True)
    return Erased()
