"""The open meetings and latest check-ins that the detectors hold, as pages of GeoJSON."""

from math import inf
from typing import Literal

from typing_extensions import TypedDict

from whenwhere.detector.finder import MEETINGS_TABLE, STAYS_TABLE
from whenwhere.detector.meeting import OpenMeeting
from whenwhere.detector.register import decode_meeting
from whenwhere.detector.stays import Stay, StayBlock
from whenwhere.messages.outputs import Member, iso
from whenwhere.places.scheme import Place, Places
from whenwhere.runtime.storage.paging import read_page
from whenwhere.runtime.storage.store import Store
from whenwhere.web.queries.geojson import Feature, feature


class _Page(TypedDict):
    type: Literal["FeatureCollection"]
    held: int
    """How many are stored, over all pages."""
    next: str | None
    """The `cursor` of the next page; null on the last."""


class MeetingNow(TypedDict):
    meeting_id: str
    start: str
    last_check_in: str
    closes: str
    """Unless someone checks in before."""
    place_id: str
    name: str | None
    category: str | None
    members: list[Member]


class OpenMeetings(_Page):
    """Stored meetings that have closed by `now` count in `held` but are not listed."""

    features: list[Feature[MeetingNow]]


class LatestCheckIn(TypedDict):
    user_id: str
    time: str
    name: str | None
    """Of the venue, if the check-in gave one."""


class LatestCheckIns(_Page):
    """The latest check-in of each person who has one recent enough to make a meeting.

    `held` also counts their earlier ones that are still stored.
    """

    features: list[Feature[LatestCheckIn]]


def open_meetings(store: Store, places: Places, now: float, size: int, cursor: str | None) -> OpenMeetings:
    page = read_page(store, MEETINGS_TABLE, size, cursor)
    meetings = [meeting for meeting in map(decode_meeting, page.values) if meeting.closes >= now]
    described = places.describe_all([meeting.place for meeting in meetings])
    features = [
        feature(meeting.lat, meeting.lon, _meeting(meeting, place))
        for meeting, place in zip(meetings, described, strict=True)
    ]
    return {"type": "FeatureCollection", "features": features, "held": page.total, "next": page.next}


def latest_check_ins(store: Store, size: int, cursor: str | None) -> LatestCheckIns:
    page = read_page(store, STAYS_TABLE, size, cursor)
    latest = (stay for stay in StayBlock.of(page.values).stays() if stay.left == inf)
    features = [feature(stay.lat, stay.lon, _check_in(stay)) for stay in latest]
    return {"type": "FeatureCollection", "features": features, "held": page.total, "next": page.next}


def _check_in(stay: Stay) -> LatestCheckIn:
    return {"user_id": stay.user, "time": iso(stay.seen), "name": (stay.venue and stay.venue.name) or None}


def _meeting(meeting: OpenMeeting, place: Place) -> MeetingNow:
    return {
        "meeting_id": meeting.id,
        "start": iso(meeting.start),
        "last_check_in": iso(max(meeting.latest, meeting.together)),
        "closes": iso(round(meeting.closes, 3)),
        "place_id": place.place_id,
        "name": (meeting.venue and meeting.venue.name) or place.name,
        "category": (meeting.venue and meeting.venue.category) or None,
        "members": meeting.listed(meeting.members),
    }
