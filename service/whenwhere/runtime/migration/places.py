"""Format 1 knew only the first three visitors of a place. What format 2 needs follows from the histories."""

from collections.abc import Iterator
from math import inf

import numpy as np

from whenwhere.common.arrays import Records
from whenwhere.detector.detector import HOTSPOTS_TABLE, history_events
from whenwhere.forecast.history import MEETING, RECORD, tidy
from whenwhere.messages.batches import SHARDS, Erased, Event
from whenwhere.messages.friend_lists import FriendLists, JoinedLists
from whenwhere.places.hotspots import HOTSPOT
from whenwhere.places.venues import Venues
from whenwhere.places.visitors import SLOTS, VISITORS_TABLE, Visitors
from whenwhere.runtime.migration.in_flight import converted
from whenwhere.runtime.migration.work import Work


async def count_visitors(work: Work) -> None:
    store = work.store
    store.redis.unlink(store.keys.table(VISITORS_TABLE))
    # Counted one person after another, a place would seem to turn private and back. So none is judged public yet.
    visitors = Visitors(store.read, SLOTS + 1)
    for logs in _visits(work):
        lists, starts = FriendLists(work.store.read).joined(list(logs))
        for (user, log), start in zip(logs.items(), starts, strict=True):
            visits = log[log["flags"] & MEETING == 0]
            own = [user] * len(visits), visits["time"].astype(float), JoinedLists.of(lists), np.full(len(visits), start)
            visitors.note(visits["place"], *own, inf)
        work.write(visitors.flush())


async def forget_private_places(work: Work) -> None:
    """Hotspots that are not public after all, and the venues of people who were erased or have expired."""
    store, visitors = work.store, Visitors(work.store.read, work.settings.min_visitors)
    for shard in range(SHARDS):
        regions = {
            region: np.frombuffer(rows, HOTSPOT) for region, rows in store.read_all(HOTSPOTS_TABLE, shard).items()
        }
        public = {region: rows[visitors.judge(rows["place"])].tobytes() for region, rows in regions.items()}
        work.write({HOTSPOTS_TABLE: public}, shard=shard)
    venues = Venues(store.read)
    for keys in work.fields("venue-ids"):
        venues.forget([int(key) for key, row in zip(keys, store.read(VISITORS_TABLE, keys), strict=True) if not row])
        work.write(venues.flush())


def _visits(work: Work) -> Iterator[dict[str, Records]]:
    """By person, those in flight too, and none of someone whose erasure is."""
    events: list[Event] = []
    for batch in converted(work):
        events += batch.events + history_events(batch.sightings)
    erased = {event.user_id for event in events if isinstance(event.what, Erased)}
    in_flight: dict[str, bytes] = {}
    for event in events:
        if isinstance(event.what, bytes) and event.user_id not in erased:
            in_flight[event.user_id] = in_flight.get(event.user_id, b"") + event.what
    for users in work.people():
        logs = zip(users, work.stored.histories(users), strict=True)
        yield {user: tidy(log, len(log)) for user, log in logs if user not in erased}
    if in_flight:
        yield {user: np.frombuffer(log, RECORD) for user, log in in_flight.items()}
