"""The rules of a meeting: grid clustering with decaying weights, after D-Stream (Chen and Tu, 2007).

Density is kept per group of friends rather than per cell, so strangers neither start nor prolong a meeting.
"""

from collections.abc import Iterator, Sequence, Set
from math import dist, inf
from typing import NamedTuple

from whenwhere.meetings.friends import friends_at
from whenwhere.meetings.grid import Steps
from whenwhere.meetings.groups import OpenMeeting, Stay, lone_life_s
from whenwhere.meetings.held import HeldGroups
from whenwhere.messages.inputs import Columns
from whenwhere.places.sphere import chord_m
from whenwhere.settings import MeetingSettings

MAX_MEMBERS = 20_000
_NOBODY: Set[str] = frozenset()


class Joining(NamedTuple):
    """What one check-in did to a meeting."""

    meeting: OpenMeeting
    started: bool
    newcomers: list[Stay]
    size: int
    friends: list[str]
    """The members who are friends of the person who checked in."""


class Detector:
    def __init__(self, rules: MeetingSettings) -> None:
        self.held = HeldGroups(rules)
        self._rules = rules
        self._reach_m = chord_m(rules.reach_m)
        self._lone_life_s = lone_life_s(rules)

    def prepare(
        self, check_ins: Columns, places: Sequence[int], public: Sequence[bool]
    ) -> tuple[Iterator[Stay], list[Steps]]:
        """The first two arguments of `check_in`, for each check-in."""
        times, users, lats, lons, _, areas = check_ins
        anchors, cells, steps = self.held.grid.survey(lats, lons)
        return map(Stay, users, areas, anchors, cells, places, times, times, lats, lons, public), steps

    def check_in(self, new: Stay, steps: Steps, circle: bytes) -> Joining | None:
        """Apply one check-in, judged at its own time. `circle` is the person's entry in the friend graph."""
        held, time, user = self.held, new.first, new.user
        previous = None
        for stay in held.stays.get(user, ()):
            if stay.area != new.area:
                continue
            if time > stay.seen or (time, new.lat, new.lon) > (stay.seen, stay.lat, stay.lon):
                if stay.left > time:
                    previous = stay
            elif self._accounts_for(stay, new):
                return None
            else:
                new.left = min(new.left, stay.first if stay.first > time else stay.seen)

        meeting = None
        if previous:
            if previous.meeting and self._in_reach(previous, new):
                meeting = held.meetings[previous.meeting]
            previous.left = time
        friends: Set[str] = _NOBODY
        nearby: list[Stay] = []
        for step in steps if circle else ():
            people = held.grid.cells.get(new.cell + step)
            if people and len(people) > (user in people):
                friends = friends or friends_at(circle, time)
                for friend in people.keys() & friends:
                    for stay in held.stays[friend]:
                        if self._in_reach(stay, new):
                            nearby.append(stay)
        if meeting or nearby:
            return self._meet(new, meeting, set(nearby), friends)
        held.add(new)
        return None

    def _accounts_for(self, stay: Stay, late: Stay) -> bool:
        """Whether a late or repeated check-in only says again that its person was there."""
        repeat = (late.seen, late.lat, late.lon) == (stay.seen, stay.lat, stay.lon)
        return repeat or (stay.first <= late.first and dist(stay.anchor, late.anchor) <= self._reach_m)

    def _in_reach(self, stay: Stay, new: Stay) -> bool:
        time = new.first
        if time >= stay.left or dist(stay.anchor, new.anchor) > self._reach_m or stay.area != new.area:
            return False
        if stay.first > time:
            # The check-in is late: on time, it would have opened a lone group for this stay to find.
            return stay.first <= time + self._lone_life_s and stay.first < new.left
        if not stay.meeting:
            return time <= stay.first + self._lone_life_s
        return time <= self.held.meetings[stay.meeting].end and time - stay.seen <= self._rules.presence_s

    def _meet(
        self, new: Stay, meeting: OpenMeeting | None, nearby: set[Stay], friends: Set[str]
    ) -> Joining | None:
        held, time = self.held, new.first
        lone = sorted((stay for stay in nearby if not stay.meeting), key=lambda stay: (stay.first, stay.user))
        meeting = meeting or self._densest({stay.meeting for stay in nearby if stay.meeting}, time)
        started = meeting is None
        if meeting is None:
            if not lone:
                held.add(new)
                return None
            meeting = OpenMeeting.founded_at(lone[0])
            held.open(meeting)
        members = held.members[meeting.id]
        del lone[MAX_MEMBERS - len(members) - (new.user not in members) :]
        for stay in lone:
            held.remove(stay)
        newcomers = [stay for stay in (*lone, new) if self._admit(meeting, stay, time)]
        held.changed_meetings.add(meeting.id)
        if not newcomers:
            return None
        return Joining(meeting, started, newcomers, len(members), sorted(members.keys() & friends))

    def _densest(self, meeting_ids: set[str], time: float) -> OpenMeeting | None:
        held = self.held
        return min(
            (held.meetings[key] for key in meeting_ids if len(held.members[key]) < MAX_MEMBERS),
            key=lambda meeting: (-round(meeting.density_at(time, self._rules), 9), meeting.start, meeting.id),
            default=None,
        )

    def _admit(self, meeting: OpenMeeting, stay: Stay, time: float) -> bool:
        """Bring a stay into a meeting. Says whether its person is a new member."""
        held, user = self.held, stay.user
        meeting.public |= stay.public and stay.place == meeting.place
        if member := held.members[meeting.id].get(user):
            member.first = min(member.first, stay.first)
            if stay.seen > member.seen:
                meeting.sight(user, stay.seen, member.seen, self._rules)
            if stay.seen >= member.seen:
                member.seen, member.lat, member.lon, member.left = stay.seen, stay.lat, stay.lon, stay.left
            held.changed_people.add(user)
            return False
        earlier = [other.at for other in held.stays.get(user, ()) if other.area == stay.area]
        stay.at = max(time, meeting.start, stay.first, *earlier)
        stay.meeting, stay.anchor, stay.place = meeting.id, meeting.anchor, meeting.place
        stay.cell = held.grid.cell_of(meeting.anchor)
        meeting.sight(user, stay.seen, -inf, self._rules)
        held.add(stay)
        return True
