"""Format 1's open meetings, and the work that was between its stages."""

from contextlib import aclosing
from typing import Any

import msgspec
import numpy as np

from whenwhere.detector.detector import meetings_table
from whenwhere.forecast.history import MEETING, RECORD
from whenwhere.intake.endings import Ending, Endings
from whenwhere.intake.friend_graph import FriendGraph
from whenwhere.messages.batches import (
    EVENTS_PER_CHECK_IN,
    Accompanied,
    Batch,
    CheckIns,
    Erased,
    Event,
    FriendLost,
    Joined,
)
from whenwhere.messages.friend_lists import FriendLists
from whenwhere.runtime.migration.work import Work
from whenwhere.runtime.storage.paging import partition_tables
from whenwhere.runtime.storage.parcels import DETECT, PREDICT, Ticket, fetch, stored, waiting
from whenwhere.runtime.storage.progress import Progress, Stretch
from whenwhere.runtime.streaming.connection import open_admin
from whenwhere.runtime.streaming.sender import Message, Sender

_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.decode
_MEETING_PUBLIC = 7
"""The place in a stored meeting of a flag that format 2 does without."""


async def send_outboxes(work: Work) -> None:
    async with open_admin(work.settings), aclosing(Sender(work.settings)) as sender:
        for table in (f"outbox:{stage}" for stage in ("intake", DETECT, PREDICT)):
            for box in work.store.read_all(table).values():
                await sender.send(_decode(box, type=list[Message]))
            work.at_end.delete(work.store.keys.table(table))


async def convert_in_flight(work: Work) -> None:
    store, reached = work.store, Progress.load(work.store).state.reached
    for table in partition_tables(store, meetings_table):
        meetings = {key: _decode(meeting) for key, meeting in store.read_all(table).items()}
        for fields in meetings.values():
            del fields[_MEETING_PUBLIC]
        work.write({table: {key: _encode(fields) for key, fields in meetings.items()}}, work.at_end)

    endings, graph = Endings(), FriendGraph(store.read)
    for users in work.fields("friendships"):
        logs = graph.logs(users)
        graph.rewrite(users)
        pairs = ((user, friend, own) for user, log in logs.items() for friend, own in log.items() if user < friend)
        ends = (Ending(one.time, user, friend) for user, friend, own in pairs for one in own if not one.active)
        endings.add([ending for ending in ends if ending.time > reached])
        work.write(graph.flush())
    work.write(endings.flush(), work.at_end)

    detect, predict = waiting(store)
    batches = {ticket: _encode(_batch(work, ticket, reached)) for ticket in detect}
    work.write(stored(DETECT, batches), work.at_end)
    latest: dict[str, int] = {}
    for ticket in predict:
        old_events = _parcel(work, PREDICT, ticket)
        events = [Event(order, user, _what(work, user, old, latest, reached)) for order, user, old in old_events]
        work.write(stored(PREDICT, {ticket: _encode(events)}), work.at_end)

    if old := store.redis.hget(store.keys.table("intake"), "progress"):
        progress = _decode(old)
        progress["state"]["watermarks"] = progress["state"].pop("horizons")
        # Format 1 had taken nothing from beyond its offsets.
        read = {tp: end for tp, end in progress["validated"].items() if end > progress["offsets"].get(tp, end)}
        progress["waiting"] = {tp: [Stretch(progress["offsets"][tp], end)] for tp, end in read.items()}
        work.write({"intake": {"progress": _encode(progress)}}, work.at_end)


def _parcel(work: Work, stage: str, ticket: Ticket) -> Any:
    return _decode(fetch(work.store, stage, [ticket])[0] or b"")


def _batch(work: Work, ticket: Ticket, reached: float) -> Batch:
    watermark, (times, users, lats, lons, venues, areas), positions, _, watermarks, _, erased = _parcel(
        work, DETECT, ticket
    )
    check_ins = CheckIns(
        time=times, user_id=users, lat=lats, lon=lons, venue_id=venues, area=areas, watermark=watermarks
    )
    check_ins.order = [position * EVENTS_PER_CHECK_IN for position in positions]
    check_ins.place, check_ins.public = work.places.locate_all(lats, lons, venues), [False] * len(times)
    batch = Batch(
        watermark=watermark,
        erased=list(erased),
        check_ins=check_ins,
        friend_lists=FriendLists(work.store.read).of(users),
    )
    for user, friends in erased.items() if ticket.partition == 0 else ():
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
                history = work.store.log(user)
                latest[user] = int(np.append(place, history["place"][history["flags"] & MEETING == 0])[-1])
            return Joined(
                meeting_id=meeting_id,
                at=at,
                start=start,
                meeting_place=place,
                own_place=latest[user],
                public=False,
                size=size,
                present=present,
                hotspots=b"",
                reached=at,
            )
        case [1, meeting_id, friend]:
            return Accompanied(meeting_id, friend)
        case [2, friend]:
            return FriendLost(friend, reached, erased=True)
    return Erased()
