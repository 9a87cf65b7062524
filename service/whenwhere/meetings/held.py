"""The groups that a detector still holds: their indexes, their expiry and their stored form."""

from collections.abc import Iterable
from heapq import heappop, heappush
from math import inf

import msgspec

from whenwhere.meetings.grid import Grid
from whenwhere.meetings.groups import OpenMeeting, Stay, lone_life_s
from whenwhere.settings import MeetingSettings

LONE_STAYS_KEPT = 24
_SWEEP_EVERY_S = 1200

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
        self.due = -inf
        """`expire` has nothing to do until the horizon passes this."""
        self._lone_life_s = lone_life_s(rules)
        self._lone: list[Stay] = []
        self._sweep_at = -inf
        self._meeting_ends: list[tuple[float, str]] = []

    def add(self, stay: Stay) -> None:
        user = stay.user
        stays = self.stays.setdefault(user, [])
        stays.append(stay)
        self.grid.add(stay.cell, user)
        self.changed_people.add(user)
        if stay.meeting:
            self.members[stay.meeting][user] = stay
            return
        self._lone.append(stay)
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
        self.grid.remove(stay.cell, user)
        self.changed_people.add(user)

    def open(self, meeting: OpenMeeting) -> None:
        self.meetings[meeting.id] = meeting
        self.members[meeting.id] = {}
        heappush(self._meeting_ends, (meeting.start, meeting.id))
        self.due = min(self.due, meeting.start)

    def expire(self, horizon: float) -> list[tuple[OpenMeeting, list[Stay]]]:
        """Drop the groups that closed before `horizon`. Returns the meetings among them, with members."""
        if horizon >= self._sweep_at:
            self._sweep(horizon - self._lone_life_s)
            self._sweep_at = horizon + _SWEEP_EVERY_S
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
        self.due = min(self._sweep_at, ends[0][0]) if ends else self._sweep_at
        return ended

    def _sweep(self, before: float) -> None:
        """Nobody is told when a lone group closes, so they are dropped many at a time."""
        lone, stays = self._lone, self.stays
        self._lone = [stay for stay in lone if stay.first >= before]
        for stay in lone:
            if stay.first < before and not stay.meeting and stay in stays.get(stay.user, ()):
                self.remove(stay)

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
                # The reach, and so the grid, may have changed since.
                stay.cell = self.grid.cell_of(stay.anchor)
                self.add(stay)
        self.changed_people.clear()

    def flush(self) -> tuple[dict[str, bytes], dict[str, bytes]]:
        """The stored form of the people and the meetings that changed; empty for those that are gone."""
        stays, meetings = self.stays, self.meetings
        people = {user: _encode(stays[user]) if user in stays else b"" for user in self.changed_people}
        groups = {key: _encode(meetings[key]) if key in meetings else b"" for key in self.changed_meetings}
        self.changed_people, self.changed_meetings = set(), set()
        return people, groups
