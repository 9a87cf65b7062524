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
            if admission := self._pair(own, other):
                meeting = admission.meeting
                found.setdefault(meeting, Admission(meeting, admission.started, [])).newcomers.extend(
                    admission.newcomers
                )
                slot = slot if own.phone else meeting.members[own.user].slot
        return iter(found.values())

    def _pair(self, own: Stay, other: Stay) -> Admission | None:
        pair = sorted((own, other), key=lambda stay: (stay.first, stay.user))
        since, until = pair[1].first, min(stay.until(self._reach) for stay in pair)
        if any(stay.met_until and not stay.phone for stay in pair):
            return None
        latest = [self._latest(stay, until) for stay in pair]
        is_shared = latest[0] is latest[1]
        ats = [one.members[stay.user].at for stay, one in zip(pair, latest, strict=True) if one and not is_shared]
        current, time = set(), max(since, *ats, -inf)
        for stay, meeting in zip(pair, latest, strict=True):
            if meeting and self._is_still_in(stay, meeting, time) and (is_shared or self._goes_on(meeting, stay, time)):
                current.add(meeting)
            elif meeting:
                since = max(since, self._until(stay, meeting))
        if not (is_shared and current):
            since = self._after_ended(pair, since, until)
            if len(current) > 1 or until - since < (self._reach.stay_s if since > pair[1].first else 0):
                return None
        meeting = current.pop() if current else self._meetings.open(OpenMeeting.founded_at(pair[0], since))
        if any(self._meetings.by_slot.get(stay.slot, meeting) is not meeting for stay in pair):
            return None
        if len(meeting.members) + sum(stay.user not in meeting.members for stay in pair) > MAX_MEMBERS:
            return None
        started, at = not meeting.members, max(since, meeting.start, *ats)
        newcomers = [stay.user for stay in pair if self._meetings.admit(meeting, stay, at)]
        meeting.together = max(meeting.together, until)
        for stay in pair:
            meeting.members[stay.user].until = max(meeting.members[stay.user].until, until)
        return Admission(meeting, started, newcomers)

    def _latest(self, stay: Stay, time: float) -> OpenMeeting | None:
        """The last that its person had joined by then."""
        if not stay.phone and stay.member:
            return self._meetings.by_slot[stay.slot]
        joined = (one for one in self._meetings.of(stay) if one.members[stay.user].at <= time)
        return max(joined, key=lambda one: (one.members[stay.user].at, one.id), default=None)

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
