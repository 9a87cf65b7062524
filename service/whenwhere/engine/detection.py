"""The second stage: finds the meetings of one partition's areas, and tells each person what happened."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import count

from whenwhere.engine.parcels import Accompanied, AreaParcel, Erased, FriendErased, Joined, PersonEvent
from whenwhere.forecast.history import visit_records
from whenwhere.meetings.detector import Detector, Joining
from whenwhere.meetings.groups import OpenMeeting, Stay
from whenwhere.messages.outputs import Meeting, MeetingStatus, iso
from whenwhere.places.hotspots import region_of, warmed
from whenwhere.places.scheme import Places
from whenwhere.places.visitors import Visitors
from whenwhere.settings import EngineSettings
from whenwhere.table import Reader, Table, Writes

COMPANIONS_PER_JOINING = 32
_EVENTS_PER_CHECK_IN = 1 << 20


@dataclass(slots=True)
class Detected:
    meetings: list[Meeting] = field(default_factory=list)
    events: list[PersonEvent] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


def stays_table(partition: int) -> str:
    return f"stays:{partition}"


def meetings_table(partition: int) -> str:
    return f"meetings:{partition}"


class Detection:
    def __init__(self, settings: EngineSettings, places: Places, read: Reader, partition: int = 0) -> None:
        self._detector = Detector(settings)
        self.held = self._detector.held
        self._places = places
        self._partition = partition
        self._visitors = Visitors(Table(f"visitors:{partition}", read, 100_000), settings.min_visitors)
        self._hotspots: Table[str] = Table(f"hotspots:{partition}", read, 10_000)

    def apply(self, parcel: AreaParcel) -> Detected:
        out = Detected()
        for user, friends in parcel.erased.items():
            self.held.erase(user)
            if self._partition == 0:
                out.events += [
                    (-1, user, Erased()),
                    *((-1, friend, FriendErased(user)) for friend in friends),
                ]
        if parcel.positions:
            self._check_in(parcel, out)
        self._end_meetings(parcel.horizon, out)
        return out

    def flush(self) -> Writes:
        people, meetings = self.held.flush()
        groups: Writes = {stays_table(self._partition): people, meetings_table(self._partition): meetings}
        return groups | self._visitors.table.flush() | self._hotspots.flush()

    def _check_in(self, parcel: AreaParcel, out: Detected) -> None:
        _, users, lats, lons, _, _ = parcel.check_ins
        places = self._places.locate_all(lats, lons, parcel.pinned)
        public = self._visitors.note(places, users)
        positions = [position * _EVENTS_PER_CHECK_IN for position in parcel.positions]
        out.events += zip(positions, users, visit_records(parcel.check_ins, places, public), strict=True)
        held, check_in, circles = self.held, self._detector.check_in, parcel.circles
        stays, all_steps = self._detector.prepare(parcel.check_ins, places, public)
        for stay, steps, horizon, position in zip(stays, all_steps, parcel.horizons, positions, strict=True):
            if horizon > held.due:
                self._end_meetings(horizon, out)
            if stay.first < horizon:
                out.counts["late_check_ins"] += 1
            elif joining := check_in(stay, steps, circles[stay.user]):
                self._announce(joining, stay.user, position + 1, out)

    def _announce(self, joining: Joining, caller: str, position: int, out: Detected) -> None:
        meeting, started, newcomers, size, friends = joining
        out.meetings.append(self._message(meeting, "started" if started else "joined", newcomers))
        out.counts["meetings"] += started
        region, public = region_of(meeting.place, meeting.area), meeting.public
        if public:
            self._hotspots.put(
                region, warmed(self._hotspots[region], meeting.place, newcomers[-1].at, len(newcomers))
            )
        hotspots, positions = self._hotspots[region], count(position)
        friends = friends[:COMPANIONS_PER_JOINING]
        for stay in newcomers:
            present = friends if stay.user == caller else [caller]
            joined = Joined(
                meeting.id, stay.at, meeting.start, meeting.place, public, size, present, hotspots
            )
            out.events.append((next(positions), stay.user, joined))
        new = dict.fromkeys(stay.user for stay in newcomers)
        if caller in new:
            pairs = [(friend, caller) for friend in friends if friend not in new]
        else:
            pairs = [(caller, friend) for friend in new]
        out.events += [(next(positions), host, Accompanied(meeting.id, guest)) for host, guest in pairs]

    def _end_meetings(self, horizon: float, out: Detected) -> None:
        for meeting, members in self.held.expire(horizon):
            out.meetings.append(self._message(meeting, "ended", members))

    def _message(self, meeting: OpenMeeting, status: MeetingStatus, members: list[Stay]) -> Meeting:
        return {
            "meeting_id": meeting.id,
            "status": status,
            "start": iso(meeting.start),
            "end": iso(round(meeting.end, 3)) if status == "ended" else None,
            "lat": meeting.lat,
            "lon": meeting.lon,
            "place_id": self._places.describe(meeting.place)[0],
            "members": [
                {"user_id": user, "at": iso(at)} for at, user in sorted((m.at, m.user) for m in members)
            ],
        }
