"""Records that a person has joined a meeting, and gathers what a model needs to know then."""

from typing import NamedTuple

import numpy as np

from whenwhere.engine.parcels import Joined
from whenwhere.engine.people import People, Person
from whenwhere.forecast.companions import met
from whenwhere.forecast.history import MEETING, PUBLIC, pack
from whenwhere.forecast.model import HOTSPOT, MIN_GAP_H, Model, Situation
from whenwhere.places.local_time import hour_of_week, zone_of


class Membership(NamedTuple):
    person: Person
    situation: Situation
    """Later events leave it as it is."""
    seq: int
    meeting_id: str


def join(user: str, joined: Joined, friends: list[str], people: People, model: Model) -> Membership:
    person = people.person(user)
    memory = person.memory
    # Detectors order a person's meetings within an area; only here are all their areas seen.
    at = max(joined.at, memory.at)
    gap_h = max((at - memory.at) / 3600, MIN_GAP_H) if memory.seq else None
    memory.seq, memory.meeting_id, memory.at = memory.seq + 1, joined.meeting_id, at
    for former in memory.companions.keys() - friends:
        del memory.companions[former]
    for friend in joined.present:
        met(memory.companions, friend, memory.seq)

    zone, flags = zone_of(joined.place), MEETING | PUBLIC * joined.public
    people.logs[user] += pack(joined.place, int(at), joined.size, flags, hour_of_week(at, zone))
    situation = Situation(
        user_id=user,
        at=at,
        gap_h=gap_h,
        place=joined.place,
        zone=zone,
        start=joined.start,
        size=joined.size,
        history=people.history(user),
        present=joined.present,
        companions=memory.companions.copy(),
        friend_count=len(friends),
        friends=people.tails(model.choose_friends(friends, memory.companions)),
        hotspots=np.frombuffer(joined.hotspots, HOTSPOT),
    )
    return Membership(person, situation, memory.seq, joined.meeting_id)
