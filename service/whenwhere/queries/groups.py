"""The open meetings and latest check-ins that the detectors hold, as pages of GeoJSON."""

from collections import defaultdict
from collections.abc import Callable
from typing import Literal

from typing_extensions import TypedDict

from whenwhere.engine.detection import meetings_table, stays_table
from whenwhere.meetings.groups import OpenMeeting, Stay
from whenwhere.meetings.held import decode_meeting, decode_stays
from whenwhere.messages.outputs import Member, iso
from whenwhere.places.scheme import Description, Places
from whenwhere.queries.geojson import Feature, feature
from whenwhere.storage.meta import stored_layout
from whenwhere.storage.paging import read_page
from whenwhere.storage.store import Store

MAX_PEOPLE_READ = 5000
"""Membership is stored with each person, so listing members means reading everyone who is out."""


class _Paged(TypedDict):
    type: Literal["FeatureCollection"]
    held: int
    """How many are stored, over all pages."""
    next: str | None
    """The `cursor` of the next page; null on the last."""


class MeetingNow(TypedDict):
    meeting_id: str
    start: str
    last_check_in: str
    latest_user_id: str | None
    """Who made that check-in; null if they have been erased."""
    closes: str
    """Unless someone checks in before."""
    place_id: str
    name: str | None
    members: list[Member] | None
    """Everyone who has joined. Null while more than 5,000 people have a recent check-in."""


class OpenMeetings(_Paged):
    """Stored meetings that have closed by `now` count in `held` but are not listed."""

    features: list[Feature[MeetingNow]]


class LatestCheckIn(TypedDict):
    user_id: str
    time: str


class LatestCheckIns(_Paged):
    """The latest check-in of each person who has one recent enough to make a meeting."""

    features: list[Feature[LatestCheckIn]]


def open_meetings(store: Store, places: Places, now: float, size: int, cursor: str | None) -> OpenMeetings:
    page = read_page(store, _tables(store, meetings_table), size, cursor)
    meetings = [meeting for meeting in map(decode_meeting, page.values) if meeting.end >= now]
    members = _members(store) if meetings else None
    described = places.describe_all([meeting.place for meeting in meetings])
    features = [
        feature(
            meeting.lat,
            meeting.lon,
            _meeting(meeting, place, None if members is None else members[meeting.id]),
        )
        for meeting, place in zip(meetings, described, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features, "held": page.total, "next": page.next}


def latest_check_ins(store: Store, size: int, cursor: str | None) -> LatestCheckIns:
    page = read_page(store, _tables(store, stays_table), size, cursor)
    latest = (max(decode_stays(stays), key=lambda stay: stay.seen) for stays in page.values)
    features = [
        feature(stay.lat, stay.lon, LatestCheckIn(user_id=stay.user, time=iso(stay.seen))) for stay in latest
    ]
    return {"type": "FeatureCollection", "features": features, "held": page.total, "next": page.next}


def _tables(store: Store, name: Callable[[int], str]) -> list[str]:
    partitions = stored_layout(store.redis, store.keys).get("the number of detect partitions", 0)
    return list(map(name, range(partitions)))


def _members(store: Store) -> defaultdict[str, list[Stay]] | None:
    tables = _tables(store, stays_table)
    if read_page(store, tables, 0).total > MAX_PEOPLE_READ:
        return None
    members = defaultdict(list)
    for table in tables:
        for stays in store.read_all(table).values():
            for stay in decode_stays(stays):
                members[stay.meeting].append(stay)
    return members


def _meeting(meeting: OpenMeeting, place: Description, members: list[Stay] | None) -> MeetingNow:
    joined = sorted((stay.at, stay.user) for stay in members or ())
    return {
        "meeting_id": meeting.id,
        "start": iso(meeting.start),
        "last_check_in": iso(meeting.latest),
        "latest_user_id": meeting.latest_user or None,
        "closes": iso(round(meeting.end, 3)),
        "place_id": place[0],
        "name": place[3],
        "members": None if members is None else [{"user_id": user, "at": iso(at)} for at, user in joined],
    }
