"""Finds the meetings of one shard's areas, and tells each person what happened."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import compress, count
from math import inf

import numpy as np

from whenwhere.common.arrays import Flags
from whenwhere.common.table import Reader, Table, Writes, nothing_stored
from whenwhere.detector.finder import MEETINGS_TABLE, STAYS_TABLE, Finder, Joining
from whenwhere.detector.matching import REPEATED, TOO_LATE
from whenwhere.detector.meeting import OpenMeeting
from whenwhere.detector.past import SEGMENTS_TABLE
from whenwhere.detector.stays import Stay
from whenwhere.forecast.history import visit_records
from whenwhere.messages.batches import Accompanied, Batch, Event, Joined, Retracted
from whenwhere.messages.outputs import Meeting, MeetingStatus, iso
from whenwhere.messages.sightings import ARRIVED, CHECKED_IN, RETRACTED, Sightings, Venue
from whenwhere.places.hotspots import offered, region_of, warmed
from whenwhere.places.scheme import Places
from whenwhere.settings import EngineSettings

COMPANIONS_PER_JOINING = 32
HOTSPOTS_TABLE = "hotspots"
TABLES = STAYS_TABLE, MEETINGS_TABLE, SEGMENTS_TABLE, HOTSPOTS_TABLE


@dataclass(slots=True)
class Detected:
    meetings: list[Meeting] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


class Detector:
    def __init__(
        self,
        settings: EngineSettings,
        places: Places,
        stored: Mapping[str, Mapping[bytes, bytes]] | None = None,
        read: Reader = nothing_stored,
    ) -> None:
        """`stored` has all of each of `TABLES`, and `read` reads the shard's others."""
        self.finder = Finder(settings, read, stored := stored or {})
        self._places = places
        self._hotspots: Table[str] = Table(HOTSPOTS_TABLE, nothing_stored, capacity=inf)
        self._hotspots.update((region.decode(), rows) for region, rows in stored.get(HOTSPOTS_TABLE, {}).items())

    def apply(self, batch: Batch) -> Detected:
        out = Detected(events=batch.events.copy())
        if batch.erased:
            self.finder.erase(set(batch.erased))
        if sightings := batch.sightings:
            notes = np.zeros(len(sightings), np.uint8)
            rises = np.flatnonzero(sightings.rows["is_rise"])[::-1].tolist()
            for change in self.finder.add(sightings, notes):
                if isinstance(change, Joining):
                    self._note_fame(sightings, rises, change.number)
                    self._announce(change, batch, out)
                else:
                    out.meetings.append(self._ended(change))
            self._note_fame(sightings, rises, len(sightings))
            out.events += history_events(sightings, notes & REPEATED > 0)
            out.counts["late_check_ins"] = int(np.count_nonzero(notes & TOO_LATE))
        out.meetings += map(self._ended, self.finder.expire(batch.watermark, batch.ends_before))
        return out

    def flush(self) -> Writes:
        return self.finder.flush() | self._hotspots.flush()

    def _announce(self, joining: Joining, batch: Batch, out: Detected) -> None:
        meeting, newcomers, friends = joining.meeting, joining.newcomers, joining.friends[:COMPANIONS_PER_JOINING]
        caller, sighting = batch.sightings.user_id[joining.number], batch.sightings.rows[joining.number]
        order, reached = int(sighting["order"]), float(sighting["reached"])
        orders = count(max(order, out.events[-1].order if len(out.events) > len(batch.events) else order) + 1)
        out.meetings.append(self._message(meeting, "started" if joining.started else "joined", newcomers))
        out.counts["meetings"] += joining.started
        stays = [self.finder.meetings.stay_of(user, meeting) for user in newcomers]
        hotspots = self._warm(meeting, stays, joining.started)
        is_late = joining.is_late or any(stay.phone for stay in stays)
        for stay in stays:
            joined = Joined(
                meeting_id=meeting.id,
                at=meeting.members[stay.user].at,
                start=meeting.start,
                meeting_place=meeting.place,
                own_place=stay.place,
                public=stay.public,
                size=len(meeting.members),
                friend_count=stay.friend_count,
                present=friends if stay.user == caller else [caller],
                hotspots=hotspots,
                is_trial=bool(sighting["is_trial"]),
                phone=stay.phone,
                is_late=is_late,
            )
            out.events.append(Event(next(orders), stay.user, joined, reached))
        if caller in newcomers:
            pairs = [(friend, caller) for friend in friends if friend not in newcomers]
        else:
            pairs = [(caller, friend) for friend in newcomers]
        out.events += [Event(next(orders), host, Accompanied(meeting.id, guest), reached) for host, guest in pairs]

    def hotspots_near(self, place: int) -> bytes:
        return self._hotspots[region_of(place, "")]

    def _note_fame(self, sightings: Sightings, rises: list[int], until: int) -> None:
        """Takes from the end of `rises` those up to that sighting."""
        rows = sightings.rows[["place", "first", "fame"]] if rises and rises[-1] <= until else None
        while rows is not None and rises and rises[-1] <= until:
            place, time, fame = rows.item(number := rises.pop())
            region = region_of(place, sightings.area[number])
            if (changed := warmed(self._hotspots[region], place, time, fame=fame)) != self._hotspots[region]:
                self._hotspots.put(region, changed)

    def _warm(self, meeting: OpenMeeting, newcomers: list[Stay], started: bool) -> bytes:
        """Count the newcomers towards the region's hotspots, and return those."""
        region, at = region_of(meeting.place, meeting.area), meeting.members[newcomers[-1].user].at
        there = [stay for stay in newcomers if stay.place == meeting.place and not stay.phone]
        # A founder who is alone on their side of a border may be at home.
        if len(there) > started and any(stay.public for stay in there):
            self._hotspots.put(region, warmed(self._hotspots[region], meeting.place, at, len(there)))
        return offered(self._hotspots[region])

    def _ended(self, meeting: OpenMeeting) -> Meeting:
        return self._message(meeting, "ended", meeting.members)

    def _message(self, meeting: OpenMeeting, status: MeetingStatus, users: Iterable[str]) -> Meeting:
        place, venue = self._places.describe(meeting.place), meeting.venue or Venue()
        return {
            "meeting_id": meeting.id,
            "status": status,
            "start": iso(meeting.start),
            "end": iso(round(meeting.end, 3)) if status == "ended" else None,
            "lat": meeting.lat,
            "lon": meeting.lon,
            "place_id": place.place_id,
            "name": venue.name or place.name,
            "category": venue.category or None,
            "members": meeting.listed(users),
        }


def history_events(sightings: Sightings, is_repeat: Flags | bool = False) -> list[Event]:
    """What goes into people's histories, or out of them."""
    rows, users = sightings.rows, sightings.user_id
    is_visit = (rows["kind"] == CHECKED_IN) | ((rows["kind"] == ARRIVED) & np.logical_not(is_repeat))
    visits = rows if is_visit.all() else rows[is_visit]
    people, records = compress(users, is_visit.tolist()), visit_records(visits)
    events = list(map(Event, visits["order"].tolist(), people, records, visits["reached"].tolist(), strict=True))
    for i in np.flatnonzero(rows["kind"] == RETRACTED).tolist():
        order, first, reached = rows[["order", "first", "reached"]].item(i)
        events.append(Event(order, users[i], Retracted(first), reached))
    return events
