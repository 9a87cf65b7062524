"""The latest meetings, open or over. Redis drops a meeting once it has ended, so they come from the topic."""

from datetime import datetime
from typing import Literal

import msgspec
from typing_extensions import TypedDict

from whenwhere.intake.erasures import ERASURES_TABLE, Erasures
from whenwhere.messages.outputs import Meeting, Member
from whenwhere.runtime.storage.meta import erasure_key
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import ErasureSettings
from whenwhere.web.queries.geojson import Feature, feature

MESSAGES_READ = 1200

_decode = msgspec.json.Decoder(Meeting).decode


class RecentMeeting(TypedDict):
    meeting_id: str
    start: str
    end: str | None
    """Null until it is final, about an hour after."""
    place_id: str
    name: str | None
    category: str | None
    members: list[Member]


class RecentMeetings(TypedDict):
    """Newest first, and none with a member who has since been erased."""

    type: Literal["FeatureCollection"]
    features: list[Feature[RecentMeeting]]


def recent_meetings(store: Store, settings: ErasureSettings, messages: list[bytes]) -> RecentMeetings:
    meetings = sorted(_whole(messages), key=_start, reverse=True)
    erased = _erasure_times(store, settings, {member["user_id"] for one in meetings for member in one["members"]})
    features = [
        feature(meeting["lat"], meeting["lon"], msgspec.convert(meeting, RecentMeeting))
        for meeting in meetings
        if not any(erased[one["user_id"]] >= _start(meeting) for one in meeting["members"] if one["user_id"] in erased)
    ]
    return {"type": "FeatureCollection", "features": features}


def _whole(messages: list[bytes]) -> list[Meeting]:
    """Each meeting once, with the members of all its messages, which may repeat."""
    meetings, members = dict[str, Meeting](), dict[str, dict[str, Member]]()
    for value in messages:
        try:
            message = _decode(value)
        except msgspec.DecodeError:  # an older version's, or another producer's
            continue
        key = message["meeting_id"]
        members.setdefault(key, {}).update((member["user_id"], member) for member in message["members"])
        # With its newcomers alone, a meeting would seem smaller than it is.
        if message["status"] == "ended" or (message["status"] == "started" and key not in meetings):
            meetings[key] = message
    return [meeting | {"members": list(members[key].values())} for key, meeting in meetings.items()]


def _start(meeting: Meeting) -> float:
    return datetime.fromisoformat(meeting["start"]).timestamp()


def _erasure_times(store: Store, settings: ErasureSettings, users: set[str]) -> dict[str, float]:
    digest = Erasures(erasure_key(store.redis, store.keys, settings)).digest
    times = store.read(ERASURES_TABLE, list(map(digest, users))) if users else []
    return {user: float(time) for user, time in zip(users, times, strict=True) if time}
