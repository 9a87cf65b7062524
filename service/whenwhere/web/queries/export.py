"""Everything stored about a person, for their right of access. It holds no position but their own and places'."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import msgspec
import numpy as np

from whenwhere.detector.finder import MEETINGS_TABLE, STAYS_TABLE
from whenwhere.detector.past import SEGMENTS_TABLE, Past
from whenwhere.detector.register import decode_meeting
from whenwhere.detector.stays import StayBlock
from whenwhere.errors import UserError
from whenwhere.forecast.company.ties import strength
from whenwhere.forecast.history import MEETING, PHONE
from whenwhere.forecast.trials import Lesson, Wait
from whenwhere.intake.erasures import ERASURES_TABLE, Erasures
from whenwhere.intake.friend_graph import FriendGraph
from whenwhere.intake.phones import PHONES_TABLE, positions_of
from whenwhere.messages.batches import SHARDS, shard_of
from whenwhere.messages.outputs import iso
from whenwhere.places.keys import centre
from whenwhere.places.venues import Venues
from whenwhere.predictor.notebook import WAITS_TABLE, lesson_keys, lessons_table
from whenwhere.predictor.people import Memory
from whenwhere.predictor.watchlist import WATCH_TABLE, Watch
from whenwhere.runtime.storage.meta import erasure_key
from whenwhere.runtime.storage.people import StoredPeople
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import ErasureSettings


def export(store: Store, user: str, settings: ErasureSettings) -> dict[str, Any]:
    people = StoredPeople(store)
    [person], measured = people.people([user]), store.redis.hget(store.keys.user(user), "predictability")
    found = {
        **_history(store, user),
        "prediction": people.prediction(user),
        "predictability": measured and msgspec.json.decode(measured),
        "filter": person.filter or None,
        **_ties(person.memory),
        "friendships": _friendships(store, user),
        **_in_progress(store, user),
        **_noted(store, user),
    }
    erased = Erasures(erasure_key(store.redis, store.keys, settings), store.read_all(ERASURES_TABLE)).time_of(user)
    if not any(found.values()):
        hashed = f", apart from a keyed hash of it and the time of its erasure, {iso(erased)}" if erased else ""
        raise UserError(f"Nothing is stored under that id{hashed}.")
    expires_ms = store.redis.pexpiretime(store.keys.log(user))
    times = {"erased_until": erased, "expires": expires_ms / 1000 if expires_ms > 0 else None}
    return {"user_id": user, **found, **{name: time and iso(time) for name, time in times.items()}}


def _history(store: Store, user: str) -> dict[str, Any]:
    """All of the log, with what is waiting to be tidied away."""
    records, venues = np.sort(StoredPeople(store).log(user), order="time"), Venues(store.read)
    venues.load(records["place"].tolist())

    def described(record: np.void) -> dict[str, Any]:
        lat, lon = centre(place := int(record["place"]))
        venue = venues.id(place) or None
        return {
            "time": iso(int(record["time"])),
            "lat": round(lat, 5),
            "lon": round(lon, 5),
            "venue_id": venue,
            "by_phone": bool(record["flags"] & PHONE),
        }

    is_meeting = records["flags"] & MEETING != 0
    return {
        "check_ins": list(map(described, records[~is_meeting])),
        "meetings": [described(record) | {"size": int(record["detail"])} for record in records[is_meeting]],
    }


def _ties(memory: Memory) -> dict[str, Any]:
    companions = [
        {
            "user_id": friend,
            "strength": round(strength(tie.standing, memory.seq), 3),
            "last_met_at_seq": int(tie.last_seq),
        }
        for friend, tie in memory.companions.items()
    ]
    return {"companions": companions, "prediction_drew_on": memory.drew_on}


def _friendships(store: Store, user: str) -> list[dict[str, Any]]:
    return [
        {"friend_id": friend, "active": one.active, "time": iso(one.time) if one.dated else None, "sent": iso(one.sent)}
        for friend, changes in FriendGraph(store.read).logs([user])[user].items()
        for one in changes
    ]


def _read(store: Store, shard: int, table: str, keys: Sequence[Any]) -> Any:
    return store.redis.hmget(store.keys.table(table, shard), keys)


def _noted(store: Store, user: str) -> dict[str, Any]:
    """What the predictor keeps beside their state, for revisions and for the learner."""
    read = partial(_read, store, shard_of(user))
    [watched], [wait] = read(WATCH_TABLE, [user]), read(WAITS_TABLE, [user])
    lessons = [lesson for epoch in (0, 1) for lesson in read(lessons_table(epoch), lesson_keys(user)) if lesson]
    waits = [msgspec.msgpack.decode(lesson, type=Lesson).wait for lesson in lessons]
    waits += [msgspec.msgpack.decode(wait, type=Wait)] if wait else []
    return {
        "predicted_from": watched and centre(msgspec.msgpack.decode(watched, type=Watch).city),
        "forecasts_to_learn_from": sorted(iso(one.at) for one in waits),
    }


def _in_progress(store: Store, user: str) -> dict[str, Any]:
    """The detectors keep exact positions for as long as a late upload can meet them."""

    def values(table: str) -> list[bytes]:
        return [
            value
            for shard in range(SHARDS)
            for value in store.read_all(table, shard).values()
            if user.encode() in value
        ]

    pasts = (Past(partial(_read, store, shard), store.read_all(SEGMENTS_TABLE, shard)) for shard in range(SHARDS))
    blocks = [StayBlock.of(values(STAYS_TABLE)), *(block for past in pasts for block in past.take({user}))]
    stays = [stay for block in blocks for stay in block.stays()]
    phones = (block for _, block in store.redis.hscan_iter(store.keys.table(PHONES_TABLE)) if user.encode() in block)
    meetings = map(decode_meeting, values(MEETINGS_TABLE))
    positions = [(stay.seen, stay.lat, stay.lon, stay.area) for stay in stays if stay.user == user]
    positions += [(one.time, one.lat, one.lon, one.area) for one in Progress.load(store).held if one.user_id == user]
    positions += [(time, lat, lon, "") for time, lat, lon in positions_of(user, phones)]
    return {
        "recent_positions": [
            {"time": iso(time), "lat": lat, "lon": lon, "area": area or None}
            for time, lat, lon, area in sorted(positions)
        ],
        "open_meetings": [
            {"meeting_id": meeting.id, "at": iso(meeting.members[user].at)}
            for meeting in meetings
            if user in meeting.members
        ],
    }
