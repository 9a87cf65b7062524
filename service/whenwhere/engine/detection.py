"""The second stage: finds the meetings of one partition's areas, and tells each person what happened."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import count
from operator import lt

from whenwhere.engine.parcels import Accompanied, AreaParcel, Joined, PersonEvent
from whenwhere.forecast.history import visit_records
from whenwhere.meetings.detector import Detector, Joining
from whenwhere.meetings.meeting import OpenMeeting
from whenwhere.meetings.stays import Stay
from whenwhere.messages.outputs import Meeting, MeetingStatus, iso
from whenwhere.places.hotspots import region_of, warmed
from whenwhere.places.scheme import Places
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
        self.detector = Detector(settings)
        self._places = places
        self._partition = partition
        self._hotspots: Table[str] = Table(f"hotspots:{partition}", read, 10_000)

    def apply(self, parcel: AreaParcel) -> Detected:
        out = Detected()
        if parcel.erased:
            self.detector.erase(set(parcel.erased))
        out.events += [(position * _EVENTS_PER_CHECK_IN - 1, user, event) for position, user, event in parcel.news]
        if parcel.positions:
            self._check_in(parcel, out)
        out.meetings += map(self._ended, self.detector.expire(parcel.horizon))
        return out

    def flush(self) -> Writes:
        stays, meetings = self.detector.flush()
        groups: Writes = {stays_table(self._partition): stays, meetings_table(self._partition): meetings}
        return groups | self._hotspots.flush()

    def _check_in(self, parcel: AreaParcel, out: Detected) -> None:
        (times, users, *_), places, public = parcel.check_ins, parcel.places, parcel.public
        positions = [position * _EVENTS_PER_CHECK_IN for position in parcel.positions]
        out.events += zip(positions, users, visit_records(parcel.check_ins, places, public), strict=True)
        out.counts["late_check_ins"] = sum(map(lt, times, parcel.horizons))
        for event in self.detector.detect(parcel.check_ins, places, public, parcel.horizons, parcel.circles):
            if isinstance(event, Joining):
                self._announce(event, users[event.number], positions[event.number] + 1, parcel.reached, out)
            else:
                out.meetings.append(self._ended(event))

    def _announce(self, joining: Joining, caller: str, position: int, reached: float, out: Detected) -> None:
        _, meeting, started, newcomers, friends = joining
        out.meetings.append(self._message(meeting, "started" if started else "joined", newcomers))
        out.counts["meetings"] += started
        stays = [self.detector.stay_of(user, meeting) for user in newcomers]
        hotspots, positions = self._warm(meeting, stays, started), count(position)
        friends, size = friends[:COMPANIONS_PER_JOINING], len(meeting.members)
        for user, stay in zip(newcomers, stays, strict=True):
            at, present = meeting.members[user][0], friends if user == caller else [caller]
            joined = Joined(
                meeting.id, at, meeting.start, meeting.place, stay.place, stay.public, size, present, hotspots, reached
            )
            out.events.append((next(positions), user, joined))
        if caller in newcomers:
            pairs = [(friend, caller) for friend in friends if friend not in newcomers]
        else:
            pairs = [(caller, friend) for friend in newcomers]
        out.events += [(next(positions), host, Accompanied(meeting.id, guest)) for host, guest in pairs]

    def _warm(self, meeting: OpenMeeting, newcomers: list[Stay], started: bool) -> bytes:
        """Count the newcomers towards the region's hotspots, and return those."""
        region, (at, _) = region_of(meeting.place, meeting.area), meeting.members[newcomers[-1].user]
        there = [stay for stay in newcomers if stay.place == meeting.place]
        # A founder who is alone on their side of a border may be at home.
        if len(there) > started and any(stay.public for stay in there):
            self._hotspots.put(region, warmed(self._hotspots[region], meeting.place, at, len(there)))
        return self._hotspots[region]

    def _ended(self, meeting: OpenMeeting) -> Meeting:
        return self._message(meeting, "ended", meeting.members)

    def _message(self, meeting: OpenMeeting, status: MeetingStatus, users: Iterable[str]) -> Meeting:
        return {
            "meeting_id": meeting.id,
            "status": status,
            "start": iso(meeting.start),
            "end": iso(round(meeting.end, 3)) if status == "ended" else None,
            "lat": meeting.lat,
            "lon": meeting.lon,
            "place_id": self._places.describe(meeting.place)[0],
            "members": meeting.listed(users),
        }
