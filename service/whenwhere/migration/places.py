"""Format 1 knew only the first three visitors of a place. What format 2 needs follows from the histories."""

from collections.abc import Iterator
from math import inf

import msgspec
import numpy as np

from whenwhere.engine.parcels import AreaParcel, Erased, PersonEvent
from whenwhere.forecast.history import MEETING, RECORD, Records, tidy, visit_records
from whenwhere.forecast.model import HOTSPOT
from whenwhere.ids import IdLists
from whenwhere.meetings.friends import FRIENDS_TABLE, roster_at
from whenwhere.migration.work import Work
from whenwhere.places.venues import Venues
from whenwhere.places.visitors import SLOTS, VISITORS_TABLE, Visitors
from whenwhere.queries.groups import partition_tables
from whenwhere.storage.parcels import DETECT, PREDICT


async def count_visitors(work: Work) -> None:
    store = work.store
    old = partition_tables(store, lambda partition: f"visitors:{partition}")
    store.redis.unlink(*map(store.keys.table, [VISITORS_TABLE, *old]))
    # Counted one person after another, a place would seem to turn private and back. So none is judged public yet.
    visitors = Visitors(store.read, SLOTS + 1)
    for logs in _visits(work):
        circles = dict(zip(logs, store.read(FRIENDS_TABLE, list(logs)), strict=True))
        for user, visits in logs.items():
            visits, friends = visits[visits["flags"] & MEETING == 0], roster_at(circles[user] or b"", inf)
            lists = IdLists.of([friends] * len(visits))
            visitors.note(visits["place"].tolist(), [user] * len(visits), visits["time"].tolist(), lists, inf)
        work.write(visitors.flush())


async def forget_private_places(work: Work) -> None:
    """Hotspots that are not public after all, and the venues of people who were erased or have expired."""
    store, visitors = work.store, Visitors(work.store.read, work.settings.min_visitors)
    for table in partition_tables(store, lambda partition: f"hotspots:{partition}"):
        regions = {region: np.frombuffer(rows, HOTSPOT) for region, rows in store.read_all(table).items()}
        public = {region: rows[visitors.judge(rows["place"])].tobytes() for region, rows in regions.items()}
        work.write({table: public})
    venues = Venues(store.read)
    for keys in work.fields("venue-ids"):
        venues.forget([int(key) for key, row in zip(keys, store.read(VISITORS_TABLE, keys), strict=True) if not row])
        work.write(venues.flush())


def _visits(work: Work) -> Iterator[dict[str, Records]]:
    """By person, those in flight too, and none of someone whose erasure is."""
    events: list[PersonEvent] = []
    for stored in work.store.read_all(f"parcels:{DETECT}").values():
        parcel = msgspec.msgpack.decode(stored, type=AreaParcel)
        events += parcel.news
        if parcel.positions:
            records = visit_records(parcel.check_ins, parcel.places, parcel.public)
            events += zip(parcel.positions, parcel.check_ins[1], records, strict=True)
    for stored in work.store.read_all(f"parcels:{PREDICT}").values():
        events += msgspec.msgpack.decode(stored, type=list[PersonEvent])
    erased = {user for _, user, event in events if isinstance(event, Erased)}
    in_flight: dict[str, bytes] = {}
    for _, user, event in events:
        if isinstance(event, bytes) and user not in erased:
            in_flight[user] = in_flight.get(user, b"") + event
    for users in work.people():
        logs = zip(users, work.store.histories(users), strict=True)
        yield {user: tidy(log, len(log)) for user, log in logs if user not in erased}
    if in_flight:
        yield {user: np.frombuffer(log, RECORD) for user, log in in_flight.items()}
