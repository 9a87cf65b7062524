"""Finds the meetings of one shard's areas, and tells each person what happened."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from math import inf
from operator import lt

from whenwhere.common.table import Table, Writes, nothing_stored
from whenwhere.detector.clustering import Clustering, Joining
from whenwhere.detector.meeting import OpenMeeting
from whenwhere.detector.stays import Stay
from whenwhere.forecast.history import visit_records
from whenwhere.messages.batches import Accompanied, Batch, Event, Joined
from whenwhere.messages.outputs import Meeting, MeetingStatus, iso
from whenwhere.places.hotspots import region_of, warmed
from whenwhere.places.scheme import Places
from whenwhere.settings import EngineSettings

COMPANIONS_PER_JOINING = 32
TABLES = STAYS_TABLE, MEETINGS_TABLE, HOTSPOTS_TABLE = "stays", "meetings", "hotspots"


@dataclass(slots=True)
class Detected:
    meetings: list[Meeting] = field(default_factory=list)
    events: list[Event] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)


class Detector:
    def __init__(
        self, settings: EngineSettings, places: Places, stored: Mapping[str, Mapping[bytes, bytes]] | None = None
    ) -> None:
        """`stored` has all of each of `TABLES`."""
        self.clustering = Clustering(settings)
        self._places = places
        self._hotspots: Table[str] = Table(HOTSPOTS_TABLE, nothing_stored, capacity=inf)
        if stored:
            stays = {int(slot): stay for slot, stay in stored[STAYS_TABLE].items()}
            self.clustering.restore(stays, stored[MEETINGS_TABLE].values())
            self._hotspots.update((region.decode(), rows) for region, rows in stored[HOTSPOTS_TABLE].items())

    def apply(self, batch: Batch) -> Detected:
        out = Detected(events=batch.events.copy())
        if batch.erased:
            self.clustering.erase(set(batch.erased))
        if check_ins := batch.check_ins:
            out.events += map(Event, check_ins.order, check_ins.user_id, visit_records(check_ins))
            out.counts["late_check_ins"] = sum(map(lt, check_ins.time, check_ins.watermark))
            for change in self.clustering.add(check_ins, batch.friend_lists):
                if isinstance(change, Joining):
                    self._announce(change, batch, out)
                else:
                    out.meetings.append(self._ended(change))
        out.meetings += map(self._ended, self.clustering.expire(batch.watermark, batch.ends_before))
        return out

    def flush(self) -> Writes:
        stays, meetings = self.clustering.flush()
        groups: Writes = {STAYS_TABLE: stays, MEETINGS_TABLE: meetings}
        return groups | self._hotspots.flush()

    def _announce(self, joining: Joining, batch: Batch, out: Detected) -> None:
        meeting, newcomers, friends = joining.meeting, joining.newcomers, joining.friends[:COMPANIONS_PER_JOINING]
        caller, orders = batch.check_ins.user_id[joining.number], count(batch.check_ins.order[joining.number] + 1)
        out.meetings.append(self._message(meeting, "started" if joining.started else "joined", newcomers))
        out.counts["meetings"] += joining.started
        stays = [self.clustering.stay_of(user, meeting) for user in newcomers]
        hotspots = self._warm(meeting, stays, joining.started)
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
                reached=batch.reached,
            )
            out.events.append(Event(next(orders), stay.user, joined))
        if caller in newcomers:
            pairs = [(friend, caller) for friend in friends if friend not in newcomers]
        else:
            pairs = [(caller, friend) for friend in newcomers]
        out.events += [Event(next(orders), host, Accompanied(meeting.id, guest)) for host, guest in pairs]

    def _warm(self, meeting: OpenMeeting, newcomers: list[Stay], started: bool) -> bytes:
        """Count the newcomers towards the region's hotspots, and return those."""
        region, at = region_of(meeting.place, meeting.area), meeting.members[newcomers[-1].user].at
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
            "place_id": self._places.describe(meeting.place).place_id,
            "members": meeting.listed(users),
        }
