"""Meetings of check-ins: grid clustering with decaying weights, after D-Stream (Chen and Tu, 2007).

Density is kept per group of friends rather than per cell, so strangers neither start nor prolong a meeting.
`matching.py` finds the friends within reach of a check-in; this module decides what comes of it.
"""

from math import dist, inf

from msgspec.structs import replace

from whenwhere.detector.meeting import Admission, OpenMeeting
from whenwhere.detector.register import MAX_MEMBERS, MeetingRegister
from whenwhere.detector.stays import Stay, Stays
from whenwhere.messages.sightings import RUN_GAP_S
from whenwhere.settings import MeetingSettings


class Clustering:
    def __init__(self, stays: Stays, meetings: MeetingRegister, rules: MeetingSettings) -> None:
        self._stays, self._meetings, self._rules = stays, meetings, rules

    def meet(self, new: Stay, own: int, nearby: list[Stay], friends: list[str], is_late: bool) -> Admission | None:
        """The first that applies: stay in one's meeting, join the densest through a friend, or start one."""
        time, meetings, by_slot = new.first, self._meetings, self._meetings.by_slot
        lone = [stay for stay in nearby if not stay.member]
        if len(lone) > 1:
            lone.sort(key=lambda stay: (stay.first, stay.user, dist(stay.point, new.point)))
        by_phone = {stay.user: found for stay in (*lone, new) if (found := self._by_phone(stay, time))}
        meeting = by_phone.get(new.user) or by_slot.get(own)
        if meeting is None or time > meeting.closes or meeting.members.keys().isdisjoint(friends):
            through = {by_slot[stay.slot] for stay in nearby if stay.slot in by_slot}
            meeting = self._densest(through.union(by_phone.values()), time)
        lone = [stay for stay in lone if by_phone.get(stay.user, meeting) is meeting]
        started = meeting is None
        if meeting is None:
            if not lone:
                return None
            meeting = meetings.open(OpenMeeting.founded_at(lone[0], lone[0].first))
        del lone[MAX_MEMBERS - len(meeting.members) - (new.user not in meeting.members) :]
        newcomers = []
        for stay in *lone, new:
            earlier = () if is_late else (one.members[stay.user].at for one in meetings.of(stay))
            if meetings.admit(meeting, stay, max(time, meeting.start, stay.first, *earlier)):
                newcomers.append(stay.user)
        if is_late:
            self._catch_up(meeting, [*lone, new])
        return Admission(meeting, started, newcomers)

    def _by_phone(self, stay: Stay, time: float) -> OpenMeeting | None:
        """The meeting that the person's phone has them in, at this place and time."""
        for meeting in self._meetings.of(stay):
            member = meeting.members[stay.user]
            if (
                member.at <= time <= member.until + RUN_GAP_S
                and dist(meeting.anchor, stay.point) <= self._stays.reach.chord_m
            ):
                return meeting
        return None

    def _densest(self, meetings: set[OpenMeeting], time: float) -> OpenMeeting | None:
        return min(
            (meeting for meeting in meetings if time <= meeting.closes and len(meeting.members) < MAX_MEMBERS),
            key=lambda meeting: (-round(meeting.density_at(time, self._rules), 9), meeting.start, meeting.id),
            default=None,
        )

    def _catch_up(self, meeting: OpenMeeting, admitted: list[Stay]) -> None:
        """What these people did afterwards was judged before the meeting was known, and would have prolonged it."""
        later = {one.slot: one for stay in admitted for one in self._stays.beside(stay) if not one.phone}
        for stay in sorted(later.values(), key=lambda stay: (stay.first, stay.user, stay.lat, stay.lon)):
            member = self._meetings.stay_of(stay.user, meeting)
            if not member.seen < stay.first <= member.left:
                continue
            is_near = dist(meeting.anchor, stay.point) <= self._stays.reach.chord_m
            if is_near and not stay.member and stay.first <= min(meeting.end, member.seen + self._rules.presence_s):
                self._meetings.admit(meeting, stay, inf)
            else:
                self._stays.put(replace(member, left=stay.first))
