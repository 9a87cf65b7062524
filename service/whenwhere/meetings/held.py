"""The groups that a detector still holds: their indexes, their expiry and their stored form."""

from collections.abc import Iterable
from heapq import heappop, heappush

import msgspec

from whenwhere.meetings.grid import Grid
from whenwhere.meetings.groups import OpenMeeting, Stay, lone_life_s
from whenwhere.settings import MeetingSettings

LONE_STAYS_KEPT = 24

_encode = msgspec.msgpack.encode
decode_stays = msgspec.msgpack.Decoder(list[Stay]).decode
decode_meeting = msgspec.msgpack.Decoder(OpenMeeting).decode


class HeldGroups:
    def __init__(self, rules: MeetingSettings) -> None:
        self.stays: dict[str, list[Stay]] = {}
        self.meetings: dict[str, OpenMeeting] = {}
        self.members: dict[str, dict[str, Stay]] = {}
        self.grid = Grid(rules.reach_m)
        self.changed_people: set[str] = set()
        self.changed_meetings: set[str] = set()
        self._lone_life_s = lone_life_s(rules)
        self._lone_ends: list[tuple[float, str]] = []
        self._meeting_ends: list[tuple[float, str]] = []

    def add(self, stay: Stay) -> None:
        user = stay.user
        stays = self.stays.setdefault(user, [])
        stays.append(stay)
        self.grid.add(stay.anchor, user)
        self.changed_people.add(user)
        if stay.meeting:
            self.members[stay.meeting][user] = stay
            return
        heappush(self._lone_ends, (stay.first + self._lone_life_s, user))
        if len(stays) > LONE_STAYS_KEPT:
            # A device that reports every second would fill memory. Its briefest stays matter least.
            lone = [other for other in stays if not other.meeting]
            if len(lone) > LONE_STAYS_KEPT:
                self.remove(min(lone, key=lambda other: other.left - other.first))

    def remove(self, stay: Stay) -> None:
        user = stay.user
        stays = self.stays[user]
        stays.remove(stay)
        if not stays:
            del self.stays[user]
        self.grid.remove(stay.anchor, user)
        self.changed_people.add(user)

    def open(self, meeting: OpenMeeting) -> None:
        self.meetings[meeting.id] = meeting
        self.members[meeting.id] = {}
        heappush(self._meeting_ends, (meeting.start, meeting.id))

    def expire(self, horizon: float) -> list[tuple[OpenMeeting, list[Stay]]]:
        """Drop the groups that closed before `horizon`. Returns the meetings among them, with members."""
        ends = self._lone_ends
        while ends and ends[0][0] < horizon:
            for stay in self.stays.get(heappop(ends)[1], ()):
                if not stay.meeting and stay.first + self._lone_life_s < horizon:
                    self.remove(stay)
                    break
        ended = []
        ends = self._meeting_ends
        while ends and ends[0][0] < horizon:
            due, meeting_id = heappop(ends)
            meeting = self.meetings[meeting_id]
            if meeting.end > due:
                heappush(ends, (meeting.end, meeting_id))
                continue
            members = list(self.members.pop(meeting_id).values())
            for stay in members:
                self.remove(stay)
            del self.meetings[meeting_id]
            self.changed_meetings.add(meeting_id)
            ended.append((meeting, members))
        return ended

    def erase(self, user: str) -> None:
        for stay in list(self.stays.get(user, ())):
            self.remove(stay)
            if meeting := self.meetings.get(stay.meeting):
                del self.members[meeting.id][user]
                if meeting.latest_user == user:
                    meeting.latest_user = ""
                self.changed_meetings.add(meeting.id)

    def restore(self, people: Iterable[bytes], meetings: Iterable[bytes]) -> None:
        for meeting in meetings:
            self.open(decode_meeting(meeting))
        for stays in people:
            for stay in decode_stays(stays):
                self.add(stay)
        self.changed_people.clear()

    def flush(self) -> tuple[dict[str, bytes], dict[str, bytes]]:
        """The stored form of the people and the meetings that changed; empty for those that are gone."""
        stays, meetings = self.stays, self.meetings
        people = {user: _encode(stays[user]) if user in stays else b"" for user in self.changed_people}
        groups = {key: _encode(meetings[key]) if key in meetings else b"" for key in self.changed_meetings}
        self.changed_people, self.changed_meetings = set(), set()
        return people, groups
