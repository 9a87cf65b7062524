"""The rules of a meeting: grid clustering with decaying weights, after D-Stream (Chen and Tu, 2007).

Density is kept per group of friends rather than per cell, so strangers neither start nor prolong a meeting.
`matching.py` finds the friends within reach of a check-in; this module decides what comes of it.
"""

from collections.abc import Iterable, Iterator, Mapping
from heapq import heappop, heappush
from math import inf, log2
from typing import NamedTuple

import msgspec

from whenwhere.detector.matching import Reach
from whenwhere.detector.meeting import Membership, OpenMeeting
from whenwhere.detector.stays import Stay, Stays
from whenwhere.messages.batches import CheckIns
from whenwhere.messages.friend_lists import FriendList
from whenwhere.places.sphere import chord_m, point
from whenwhere.settings import MeetingSettings

MAX_MEMBERS = 20_000

decode_meeting = msgspec.msgpack.Decoder(OpenMeeting).decode


class Joining(NamedTuple):
    """What one check-in did to a meeting."""

    number: int
    """Of the check-in, among those given."""
    meeting: OpenMeeting
    started: bool
    newcomers: list[str]
    friends: list[str]
    """The members who are friends of the person who checked in."""


class Clustering:
    def __init__(self, rules: MeetingSettings) -> None:
        lone_life_s = min(rules.half_life_s * log2(1 / rules.min_density), rules.presence_s)
        self.stays = Stays(Reach(chord_m(rules.reach_m), float(lone_life_s), float(rules.presence_s)))
        self.meetings: dict[str, OpenMeeting] = {}
        self._rules = rules
        self._by_slot: dict[int, OpenMeeting] = {}
        self._latest_at: dict[tuple[str, str], float] = {}
        """By area and person, while the meeting is held."""
        self._ends: list[tuple[float, str]] = []
        self._changed: set[str] = set()

    def add(self, check_ins: CheckIns, friend_lists: Mapping[str, FriendList]) -> Iterator[Joining | OpenMeeting]:
        """Apply check-ins in the order given, each judged at its own time unless that is before its watermark.

        Yields, as they happen, each joining and each meeting that has ended.
        """
        for number, slot, own, nearby in self.stays.take_in(check_ins, friend_lists):
            friends = friend_lists[check_ins.user_id[number]].at(check_ins.time[number])
            meeting, started, newcomers = self._meet(self.stays[slot], own, nearby, friends)
            if meeting and newcomers:
                yield from self._end(check_ins.watermark[number])
                present = [friend for friend in friends if friend in meeting.members]
                yield Joining(number, meeting, started, newcomers, present)

    def stay_of(self, user: str, meeting: OpenMeeting) -> Stay:
        return self.stays[meeting.members[user].slot]

    def expire(self, watermark: float, ends_before: float = -inf) -> Iterator[OpenMeeting]:
        """Drop the groups that closed before `watermark`, and yield the meetings among them."""
        yield from self._end(max(watermark, ends_before))
        self.stays.sweep(watermark)

    def erase(self, users: set[str]) -> None:
        slots = self.stays.of(users)
        founders = {meeting: meeting.founder for slot in slots if (meeting := self._by_slot.get(slot))}
        for stay in map(self.stays.__getitem__, slots):
            if meeting := self._by_slot.pop(stay.slot, None):
                del meeting.members[stay.user]
                self._latest_at.pop((stay.area, stay.user), None)
                if meeting.latest_user == stay.user:
                    meeting.latest_user = ""
        self.stays.release(slots)
        for meeting, founder in founders.items():
            self._changed.add(meeting.id)
            if not meeting.members:
                del self.meetings[meeting.id]
            elif founder in users:
                self._move(meeting, self.stay_of(meeting.founder, meeting))

    def restore(self, stays: Mapping[int, bytes], meetings: Iterable[bytes]) -> None:
        self.stays.restore(stays)
        for meeting in map(decode_meeting, meetings):
            self._open(meeting)
            for user, member in meeting.members.items():
                self._enrol(meeting, user, member.at, member.slot)

    def flush(self) -> tuple[dict[int, bytes], dict[str, bytes]]:
        """The stored form of the stays and the meetings that changed; empty for those that are gone."""
        changed, self._changed, held = self._changed, set(), self.meetings
        return self.stays.flush(), {key: msgspec.msgpack.encode(held[key]) if key in held else b"" for key in changed}

    def _meet(
        self, new: Stay, own: int, nearby: list[int], friends: list[str]
    ) -> tuple[OpenMeeting | None, bool, list[str]]:
        """The first that applies: stay in one's meeting, join the densest through a friend, or start one."""
        time, by_slot = new.first, self._by_slot
        lone = sorted(
            (self.stays[slot] for slot in nearby if slot not in by_slot), key=lambda stay: (stay.first, stay.user)
        )
        meeting = by_slot.get(own)
        if meeting is None or time > meeting.end or meeting.members.keys().isdisjoint(friends):
            meeting = self._densest({by_slot[slot] for slot in nearby if slot in by_slot}, time)
        started = meeting is None
        if meeting is None:
            if not lone:
                return None, False, []
            self._open(meeting := OpenMeeting.founded_at(lone[0]))
        del lone[MAX_MEMBERS - len(meeting.members) - (new.user not in meeting.members) :]
        self._changed.add(meeting.id)
        return meeting, started, [stay.user for stay in (*lone, new) if self._admit(meeting, stay, time)]

    def _densest(self, meetings: set[OpenMeeting], time: float) -> OpenMeeting | None:
        return min(
            (meeting for meeting in meetings if time <= meeting.end and len(meeting.members) < MAX_MEMBERS),
            key=lambda meeting: (-round(meeting.density_at(time, self._rules), 9), meeting.start, meeting.id),
            default=None,
        )

    def _admit(self, meeting: OpenMeeting, stay: Stay, time: float) -> bool:
        """Bring a lone stay into a meeting. Says whether its person is a new member."""
        if stay.user in meeting.members:
            member = self.stay_of(stay.user, meeting)
            if stay.seen > member.seen:
                meeting.sight(stay.user, stay.seen, member.seen, self._rules)
            latest = stay if stay.seen >= member.seen else member
            self._anchor(latest._replace(slot=member.slot, first=min(member.first, stay.first)), meeting)
            self.stays.release(stay.slot)
            return False
        at = max(time, meeting.start, stay.first, self._latest_at.get((stay.area, stay.user), -inf))
        meeting.sight(stay.user, stay.seen, -inf, self._rules)
        self._anchor(stay, meeting)
        self._enrol(meeting, stay.user, at, stay.slot)
        return True

    def _anchor(self, stay: Stay, meeting: OpenMeeting) -> None:
        x, y, z = meeting.anchor
        self.stays.put(stay._replace(x=x, y=y, z=z, member=True))

    def _move(self, meeting: OpenMeeting, to: Stay) -> None:
        meeting.lat, meeting.lon, meeting.anchor, meeting.place = to.lat, to.lon, point(to.lat, to.lon), to.place
        for user in meeting.members:
            self._anchor(self.stay_of(user, meeting), meeting)
        self.stays.reindex()

    def _enrol(self, meeting: OpenMeeting, user: str, at: float, slot: int) -> None:
        meeting.members[user], self._by_slot[slot] = Membership(at, slot), meeting
        self._latest_at[meeting.area, user] = max(at, self._latest_at.get((meeting.area, user), at))

    def _open(self, meeting: OpenMeeting) -> None:
        self.meetings[meeting.id] = meeting
        heappush(self._ends, (meeting.start, meeting.id))

    def _end(self, watermark: float) -> Iterator[OpenMeeting]:
        while self._ends and self._ends[0][0] < watermark:
            due, meeting_id = heappop(self._ends)
            if not (meeting := self.meetings.get(meeting_id)):
                continue
            if meeting.end > due:
                heappush(self._ends, (meeting.end, meeting_id))
                continue
            for user, member in meeting.members.items():
                self.stays.release(member.slot)
                del self._by_slot[member.slot]
                if self._latest_at.get((meeting.area, user)) == member.at:
                    del self._latest_at[meeting.area, user]
            del self.meetings[meeting_id]
            self._changed.add(meeting_id)
            yield meeting
