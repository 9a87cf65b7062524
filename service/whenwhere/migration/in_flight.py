"""Format 1's open meetings, and the work that was between its stages."""

from contextlib import aclosing
from typing import Any

import msgspec
import numpy as np

from whenwhere.engine.detection import meetings_table
from whenwhere.engine.parcels import Accompanied, AreaParcel, Erased, FriendLost, Joined, PersonEvent
from whenwhere.forecast.history import MEETING, RECORD
from whenwhere.meetings.endings import Ending, Endings
from whenwhere.meetings.friends import FriendGraph
from whenwhere.migration.work import Work
from whenwhere.places.scheme import Places
from whenwhere.queries.groups import partition_tables
from whenwhere.storage.parcels import DETECT, PREDICT, Ticket, fetch, stored, waiting
from whenwhere.storage.progress import Progress
from whenwhere.streaming.connection import open_admin
from whenwhere.streaming.sender import Message, Sender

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

    detect, predict = waiting(store)
    places = Places(work.settings, store.read)
    area_parcels = {ticket: _area_parcel(ticket, _parcel(work, DETECT, ticket), places, reached) for ticket in detect}
    work.write(stored(DETECT, {ticket: _encode(parcel) for ticket, parcel in area_parcels.items()}), work.at_end)
    latest: dict[str, int] = {}
    for ticket in predict:
        events = [_event(work, at, user, old, latest, reached) for at, user, old in _parcel(work, PREDICT, ticket)]
        work.write(stored(PREDICT, {ticket: _encode(events)}), work.at_end)

    endings, graph = Endings(), FriendGraph(store.read)
    for users in work.fields("friendships"):
        graph.load(users)
        changes = ((user, *item) for user in users for item in graph.changes_of(user).items() if user < item[0])
        endings.add(
            [Ending(one.time, a, b) for a, b, own in changes for one in own if not one.active and one.time > reached]
        )
        graph.flush()
    work.write(endings.flush(), work.at_end)


def _parcel(work: Work, stage: str, ticket: Ticket) -> Any:
    return _decode(fetch(work.store, stage, [ticket])[0] or b"")


def _area_parcel(ticket: Ticket, fields: list[Any], places: Places, reached: float) -> AreaParcel:
    horizon, check_ins, positions, _, horizons, circles, erased = fields
    _, _, lats, lons, venues, _ = check_ins
    news: list[tuple[int, str, Erased | FriendLost]] = []
    for user, friends in erased.items() if ticket.partition == 0 else ():
        news += [(0, user, Erased()), *((0, friend, FriendLost(user, reached, True)) for friend in friends)]
    return AreaParcel(
        horizon=horizon,
        check_ins=check_ins,
        positions=positions,
        places=places.locate_all(lats, lons, venues),
        public=[False] * len(positions),
        horizons=horizons,
        circles=circles,
        erased=list(erased),
        news=news,
    )


def _event(work: Work, position: int, user: str, old: Any, latest: dict[str, int], reached: float) -> PersonEvent:
    """`latest` follows the place of each person's last check-in."""
    match old:
        case bytes():
            record = np.frombuffer(old, RECORD).copy()
            record["flags"], latest[user] = 0, record["place"].item()
            return position, user, record.tobytes()
        case [0, meeting_id, at, start, place, _, size, present, _]:
            if user not in latest:
                history = work.store.log(user)
                latest[user] = int(history["place"][history["flags"] & MEETING == 0][-1])
            return position, user, Joined(meeting_id, at, start, place, latest[user], False, size, present, b"", at)
        case [1, meeting_id, friend]:
            return position, user, Accompanied(meeting_id, friend)
        case [2, friend]:
            return position, user, FriendLost(friend, reached, True)
    return position, user, Erased()
