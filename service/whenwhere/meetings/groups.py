"""Groups: a lone person's stay, or a meeting made of several people's stays."""

from hashlib import blake2b
from math import inf, log2

import msgspec

from whenwhere.places.sphere import Point
from whenwhere.settings import MeetingSettings


class Stay(msgspec.Struct, array_like=True, gc=False, eq=False):
    """One person's time in one group."""

    user: str
    area: str
    anchor: Point
    cell: int
    place: int
    first: float
    seen: float
    lat: float
    lon: float
    """With `seen`, their latest check-in in the group."""
    public: bool
    """Whether the place was public when they came."""
    left: float = inf
    """When they next checked in elsewhere."""
    meeting: str = ""
    at: float = -inf


class OpenMeeting(msgspec.Struct, array_like=True, gc=False, eq=False):
    id: str
    area: str
    start: float
    lat: float
    lon: float
    anchor: Point
    place: int
    public: bool = False
    density: float = 0.0
    """The sum of the members' weights at `latest`."""
    latest: float = -inf
    latest_user: str = ""
    second_latest: float = -inf
    """The latest sighting of anyone but `latest_user`."""
    end: float = inf
    """When it closes unless someone checks in."""

    @classmethod
    def founded_at(cls, lone: Stay) -> "OpenMeeting":
        identity = msgspec.msgpack.encode((lone.area, lone.user, lone.first, lone.lat, lone.lon))
        meeting_id = blake2b(identity, digest_size=12).hexdigest()
        return cls(meeting_id, lone.area, lone.first, lone.lat, lone.lon, lone.anchor, lone.place)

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


def _decay(age_s: float, rules: MeetingSettings) -> float:
    return float(0.5 ** (age_s / rules.half_life_s))


def lone_life_s(rules: MeetingSettings) -> float:
    """How long one check-in keeps a lone group in reach."""
    return min(rules.half_life_s * log2(1 / rules.min_density), rules.presence_s)
