"""The meetings that have not been published as ended: who is in each, and when each ends."""

from collections.abc import Iterable, Iterator, Sequence
from heapq import heappop, heappush
from math import inf

import msgspec
import numpy as np
from msgspec.structs import replace

from whenwhere.detector.index import NONE
from whenwhere.detector.meeting import Membership, OpenMeeting
from whenwhere.detector.stays import Stay, Stays
from whenwhere.places.sphere import point
from whenwhere.settings import MeetingSettings

MAX_MEMBERS = 20_000
_LOOK_EVERY_S = 600
"""At a meeting of phones, whose members leave without a word to it."""

decode_meeting = msgspec.msgpack.Decoder(OpenMeeting).decode


class MeetingRegister:
    def __init__(self, stays: Stays, rules: MeetingSettings) -> None:
        self.by_id: dict[str, OpenMeeting] = {}
        self.by_slot: dict[int, OpenMeeting] = {}
        """Of their members' check-ins."""
        self.changed: set[str] = set()
        self.due = np.array([inf])
        """No meeting ends before the watermark has passed this."""
        self._stays, self._rules = stays, rules
        self._by_person: dict[tuple[str, str], list[OpenMeeting]] = {}
        self._ends: list[tuple[float, str]] = []

    def of(self, stay: Stay) -> Sequence[OpenMeeting]:
        """Those of its person, in its area."""
        return self._by_person.get((stay.area, stay.user), ())

    def stay_of(self, user: str, meeting: OpenMeeting) -> Stay:
        member = meeting.members[user]
        return self._stays[member.visit if member.slot == NONE else member.slot]

    def open(self, meeting: OpenMeeting) -> OpenMeeting:
        self.by_id[meeting.id] = meeting
        heappush(self._ends, (meeting.start, meeting.id))
        self.due[0] = self._ends[0][0]
        return meeting

    def admit(self, meeting: OpenMeeting, stay: Stay, at: float) -> bool:
        """Bring a stay into a meeting. Says whether its person is a new member."""
        if is_new := stay.user not in meeting.members:
            self._enrol(meeting, stay.user, Membership(at))
        member, meeting.venue = meeting.members[stay.user], meeting.venue or stay.venue
        self.changed.add(meeting.id)
        if stay.phone:
            earlier, member.visit = member.visit, stay.slot
            if earlier != stay.slot:
                self._stays.put(replace(stay, member=True))
                if earlier != NONE:
                    self._let_go(self._stays[earlier], member.at, member.until)
        elif member.slot == NONE:
            meeting.sight(stay.user, stay.seen, -inf, self._rules)
            self._anchor(stay, meeting)
            member.slot, self.by_slot[stay.slot] = stay.slot, meeting
        elif member.slot != stay.slot:
            known = self._stays[member.slot]
            if stay.seen > known.seen:
                meeting.sight(stay.user, stay.seen, known.seen, self._rules)
            latest = stay if stay.seen >= known.seen else known
            self._anchor(replace(latest, slot=known.slot, first=min(known.first, stay.first)), meeting)
            self._stays.release(stay.slot)
        return is_new

    def end(self, watermark: float) -> Iterator[OpenMeeting]:
        """Yield those that closed before it. Their stays remain, so that a late upload does not make them again."""
        while self._ends and self._ends[0][0] < watermark:
            due, meeting_id = heappop(self._ends)
            if not (meeting := self.by_id.get(meeting_id)):
                continue
            end, closes = self._closing(meeting, due)
            if closes > due:
                heappush(self._ends, (closes, meeting_id))
                continue
            meeting.end = end
            for user, member in meeting.members.items():
                self._unenrol(meeting, user)
                if member.slot != NONE:
                    self._let_go(self._stays[member.slot], member.at, end)
                if member.visit != NONE:
                    self._let_go(self._stays[member.visit], member.at, member.until)
            del self.by_id[meeting_id]
            self.changed.add(meeting_id)
            yield meeting
        self.due[0] = self._ends[0][0] if self._ends else inf

    def erase(self, stays: list[Stay]) -> None:
        founders = {meeting: meeting.founder for stay in stays for meeting in self.of(stay)}
        for stay in stays:
            for meeting in list(self.of(stay)):
                self._unenrol(meeting, stay.user)
                del meeting.members[stay.user]
                meeting.latest_user = "" if meeting.latest_user == stay.user else meeting.latest_user
        for meeting, founder in founders.items():
            self.changed.add(meeting.id)
            if not meeting.members:
                del self.by_id[meeting.id]
            elif founder not in meeting.members:
                self._move(meeting, self.stay_of(meeting.founder, meeting))

    def restore(self, stored: Iterable[bytes]) -> None:
        for meeting in map(self.open, map(decode_meeting, stored)):
            for user, member in meeting.members.items():
                self._enrol(meeting, user, member)

    def flush(self) -> dict[str, bytes]:
        """The stored form of those that changed; empty for those that are gone."""
        changed, self.changed, held = self.changed, set(), self.by_id
        return {key: msgspec.msgpack.encode(held[key]) if key in held else b"" for key in changed}

    def _closing(self, meeting: OpenMeeting, due: float) -> tuple[float, float]:
        """When it ended, as far as is known, and when to look again if that is after `due`."""
        has_phones = meeting.together > -inf
        if not has_phones and meeting.end > due:
            return meeting.end, meeting.end
        check_ins = [self._stays[one.slot] for one in meeting.members.values() if one.slot != NONE]
        cut = _second_latest(stay.left if stay.tracked else inf for stay in check_ins) if len(check_ins) > 1 else inf
        end = max(min(meeting.end, cut), meeting.together, meeting.start)
        closes = max(end, meeting.held_until)
        if not has_phones:
            return end, closes
        visits = [self._stays[one.visit] for one in meeting.members.values() if one.visit != NONE]
        if any(visit.left == inf and visit.seen <= meeting.together for visit in visits):
            # A phone that has fallen silent may still be there.
            closes = max(closes, min(_second_latest(visit.left for visit in visits), end + self._rules.presence_s))
        return end, min(closes, (due // _LOOK_EVERY_S + 1) * _LOOK_EVERY_S)

    def _let_go(self, stay: Stay, since: float, until: float) -> None:
        is_member = not stay.phone or any(one.members[stay.user].visit == stay.slot for one in self.of(stay))
        met_from, met_until = min(stay.met_from or inf, since), max(stay.met_until, until)
        # The anchor is the founder's position, and would be out of reach of their erasure.
        x, y, z = point(stay.lat, stay.lon)
        self._stays.put(replace(stay, member=is_member, met_from=met_from, met_until=met_until, x=x, y=y, z=z))

    def _anchor(self, stay: Stay, meeting: OpenMeeting) -> None:
        x, y, z = meeting.anchor
        self._stays.put(replace(stay, x=x, y=y, z=z, member=True))

    def _move(self, meeting: OpenMeeting, to: Stay) -> None:
        meeting.lat, meeting.lon, meeting.anchor = to.lat, to.lon, point(to.lat, to.lon)
        meeting.place, meeting.venue = to.place, to.venue
        for member in meeting.members.values():
            if member.slot != NONE:
                self._anchor(self._stays[member.slot], meeting)
        self._stays.reindex()

    def _enrol(self, meeting: OpenMeeting, user: str, member: Membership) -> None:
        meeting.members[user] = member
        self._by_person.setdefault((meeting.area, user), []).append(meeting)
        if member.slot != NONE:
            self.by_slot[member.slot] = meeting

    def _unenrol(self, meeting: OpenMeeting, user: str) -> None:
        self.by_slot.pop(meeting.members[user].slot, None)
        (own := self._by_person[meeting.area, user]).remove(meeting)
        if not own:
            del self._by_person[meeting.area, user]


def _second_latest(times: Iterable[float]) -> float:
    return sorted([-inf, -inf, *times])[-2]
