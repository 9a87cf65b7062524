"""An open meeting: its members and their decaying weights."""

from collections.abc import Iterable
from hashlib import blake2b
from math import inf, log2

import msgspec

from whenwhere.detector.index import NONE
from whenwhere.detector.stays import Stay
from whenwhere.messages.outputs import Member, iso
from whenwhere.messages.sightings import RUN_GAP_S, Venue
from whenwhere.places.sphere import Point
from whenwhere.settings import MeetingSettings


class Membership(msgspec.Struct, array_like=True, gc=False):
    at: float
    slot: int = NONE
    """Of the stay that the member checked in with."""
    visit: int = NONE
    """Of their phone's."""
    until: float = -inf
    """The last that a phone showed them with a friend."""


class OpenMeeting(msgspec.Struct, array_like=True, gc=False, eq=False):
    id: str
    area: str
    start: float
    lat: float
    lon: float
    anchor: Point
    place: int
    members: dict[str, Membership] = msgspec.field(default_factory=dict)
    """In the order in which they joined."""
    density: float = 0.0
    """The sum of the members' weights at `latest`."""
    latest: float = -inf
    latest_user: str = ""
    second_latest: float = -inf
    """The latest sighting of anyone but `latest_user`."""
    end: float = -inf
    """When the check-ins' weights have faded, unless someone checks in."""
    together: float = -inf
    """The last that a phone showed two members together."""
    held_until: float = -inf
    venue: Venue | None = None

    @classmethod
    def founded_at(cls, lone: Stay, start: float) -> OpenMeeting:
        identity = msgspec.msgpack.encode((lone.area, lone.user, start, lone.lat, lone.lon))
        meeting_id = blake2b(identity, digest_size=12).hexdigest()
        return cls(meeting_id, lone.area, start, lone.lat, lone.lon, lone.point, lone.place)

    @property
    def closes(self) -> float:
        """Nobody joins later, unless a member is sighted before."""
        return max(self.end, self.together + RUN_GAP_S)

    @property
    def founder(self) -> str:
        """Whose position the anchor is."""
        return next(iter(self.members))

    def listed(self, users: Iterable[str]) -> list[Member]:
        """Some of the members as messages list them, in the order they joined."""
        return [
            {"user_id": user, "at": iso(at)} for at, user in sorted((self.members[user].at, user) for user in users)
        ]

    def density_at(self, time: float, rules: MeetingSettings) -> float:
        return self.density * _decay(max(time - self.latest, 0), rules)

    def sight(self, user: str, time: float, before: float, rules: MeetingSettings) -> None:
        """Renew the weight of a member who was last seen at `before`, and is now seen later."""
        now = max(time, self.latest)
        self.density = self.density_at(now, rules) + _decay(now - time, rules) - _decay(now - before, rules)
        if user != self.latest_user:
            self.second_latest = max(self.second_latest, min(time, self.latest))
        if time > self.latest:
            self.latest, self.latest_user = time, user
        # Rounded so that error in the running sum cannot close a group an instant before the rule does.
        fades = round(now + rules.half_life_s * log2(self.density / rules.min_density), 4)
        self.end = min(fades, self.second_latest + rules.presence_s)


class Admission(msgspec.Struct, gc=False):
    meeting: OpenMeeting
    started: bool
    newcomers: list[str]


def _decay(age_s: float, rules: MeetingSettings) -> float:
    return float(0.5 ** (age_s / rules.half_life_s))
