"""Meetings of visits. A phone says how long it stayed, so friends meet for as long as their stays overlap."""

from collections.abc import Iterator
from math import dist, inf

from whenwhere.detector.index import NONE
from whenwhere.detector.meeting import Admission, OpenMeeting
from whenwhere.detector.register import MAX_MEMBERS, MeetingRegister
from whenwhere.detector.stays import Stay, Stays
from whenwhere.messages.sightings import RUN_GAP_S


class Overlaps:
    def __init__(self, stays: Stays, meetings: MeetingRegister) -> None:
        self._stays, self._meetings, self._reach = stays, meetings, stays.reach

    def meet(self, slot: int, nearby: list[Stay]) -> Iterator[Admission]:
        """Of each pair, one at least is a phone's. Friends who are in a meeting go first, so that no second starts."""
        found: dict[OpenMeeting, Admission] = {}
        for other in sorted(nearby, key=lambda stay: (not stay.member, stay.first, stay.user)):
            own = self._stays[slot]
            is_first = (own.first, own.user) <= (other.first, other.user)
            if admission := self._pair(own, other) if is_first else self._pair(other, own):
                meeting = admission.meeting
                if (known := found.setdefault(meeting, admission)) is not admission:
                    known.newcomers.extend(admission.newcomers)
                slot = slot if own.phone else meeting.members[own.user].slot
        return iter(found.values())

    def _pair(self, first: Stay, second: Stay) -> Admission | None:
        """In the order in which they came."""
        if (first.met_until and not first.phone) or (second.met_until and not second.phone):
            return None
        meetings, since, until = self._meetings, second.first, min(first.until(self._reach), second.until(self._reach))
        firsts, seconds = self._latest(first, until), self._latest(second, until)
        is_shared = firsts is seconds
        joined = -inf if is_shared else max(_at(first, firsts), _at(second, seconds))
        current, time = set(), max(since, joined)
        for stay, meeting in (first, firsts), (second, seconds):
            if meeting and self._is_still_in(stay, meeting, time) and (is_shared or self._goes_on(meeting, stay, time)):
                current.add(meeting)
            elif meeting:
                since = max(since, self._until(stay, meeting))
        if not (is_shared and current):
            since = self._after_ended([first, second], since, until)
            if len(current) > 1 or until - since < (self._reach.stay_s if since > second.first else 0):
                return None
        meeting = current.pop() if current else meetings.open(OpenMeeting.founded_at(first, since))
        members, by_slot = meeting.members, meetings.by_slot
        if by_slot.get(first.slot, meeting) is not meeting or by_slot.get(second.slot, meeting) is not meeting:
            return None
        if len(members) + (first.user not in members) + (second.user not in members) > MAX_MEMBERS:
            return None
        admission, at = Admission(meeting, not members, []), max(since, meeting.start, joined)
        for stay in first, second:
            if meetings.admit(meeting, stay, at):
                admission.newcomers.append(stay.user)
            if until > (member := members[stay.user]).until:
                member.until = until
        meeting.together = max(meeting.together, until)
        return admission

    def _latest(self, stay: Stay, time: float) -> OpenMeeting | None:
        """The last that its person had joined by then."""
        if not stay.phone and stay.member:
            return self._meetings.by_slot[stay.slot]
        latest, latest_at = None, -inf
        for one in self._meetings.of(stay):
            if latest_at <= (at := one.members[stay.user].at) <= time and (
                not latest or at > latest_at or one.id > latest.id
            ):
                latest, latest_at = one, at
        return latest

    def _is_still_in(self, stay: Stay, meeting: OpenMeeting, time: float) -> bool:
        member = meeting.members[stay.user]
        is_there = stay.slot == member.visit or dist(meeting.anchor, stay.point) <= self._reach.chord_m
        return stay.slot == member.slot or (is_there and time <= self._until(stay, meeting) + RUN_GAP_S)

    def _goes_on(self, meeting: OpenMeeting, stay: Stay, time: float) -> bool:
        """Whether another member may still be there. If not, the next friend to come makes a new meeting."""
        others = (self._meetings.stay_of(user, meeting) for user in meeting.members if user != stay.user)
        return not stay.phone or meeting.together >= time or any(other.left >= time for other in others)

    def _until(self, stay: Stay, meeting: OpenMeeting) -> float:
        member = meeting.members[stay.user]
        return member.until if member.slot == NONE else max(member.until, self._stays[member.slot].until(self._reach))

    @staticmethod
    def _after_ended(pair: list[Stay], since: float, until: float) -> float:
        """What was published as ended is neither joined nor made again, even if it turns out to have gone on."""
        if all(stay.met_from - RUN_GAP_S <= since <= stay.met_until for stay in pair):
            return inf
        return max(since, *(stay.met_until if stay.met_from < until else since for stay in pair))


def _at(stay: Stay, meeting: OpenMeeting | None) -> float:
    return meeting.members[stay.user].at if meeting else -inf
