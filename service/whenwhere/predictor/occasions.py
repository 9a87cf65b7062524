"""What calls for a prediction: joining a meeting, or losing a friend. Gathers what a model needs to know then."""

from functools import partial
from typing import NamedTuple

import numpy as np

from whenwhere.common.arrays import Records
from whenwhere.forecast.company.ties import Companions, met
from whenwhere.forecast.history import MEETING, meeting_record
from whenwhere.forecast.model import MIN_GAP_H, Model, Situation
from whenwhere.messages.batches import FriendLost, Joined
from whenwhere.places.hotspots import HOTSPOT
from whenwhere.places.local_time import hour_of_week, zone_of
from whenwhere.predictor.lookups import Lookups
from whenwhere.predictor.people import Memory, People, Person


class Occasion(NamedTuple):
    person: Person
    situation: Situation
    """Later events leave this and the rest as they are."""
    seq: int
    revision: int
    meeting_id: str
    met_at: float
    is_past: bool = False
    """The meeting lies before the person's latest, so it ends no gap."""


def join(user: str, joined: Joined, lookups: Lookups, people: People, model: Model) -> Occasion:
    person = people.person(user)
    memory, friends = person.memory, lookups.friends(user, joined.at)
    if joined.is_late and joined.at < memory.at:
        return _join_past(user, joined, lookups, people, model)
    # Detectors order a person's meetings within an area; only here are all their areas seen.
    at = max(joined.at, memory.at)
    gap_h = max((at - memory.at) / 3600, MIN_GAP_H) if memory.seq else None
    memory.seq, memory.revision, memory.meeting_id = memory.seq + 1, 0, joined.meeting_id
    memory.at = memory.as_of = at
    memory.hotspots = joined.hotspots
    for friend in joined.present:
        met(memory.companions, friend, memory.seq)
    # A late check-in does not bring back a friend, or a place, that the stream has since lost.
    if (now := max(joined.at, joined.reached)) > joined.at:
        friends = sorted(set(friends).intersection(lookups.friends(user, now)))
    companions = _ties_with(friends, memory)
    memory.drew_on = model.choose_friends(friends, companions)

    zone = zone_of(joined.own_place)
    people.logs[user] += meeting_record(
        joined.own_place, at, joined.size, joined.public, hour_of_week(at, zone), joined.phone
    )
    situation = Situation(
        user_id=user,
        at=at,
        gap_h=gap_h,
        meeting_place=joined.meeting_place,
        place=joined.own_place,
        zone=zone,
        start=joined.start,
        size=joined.size,
        history=people.history(user),
        present=joined.present,
        companions=companions,
        friend_count=joined.friend_count,
        friends=people.tails(memory.drew_on),
        hotspots=np.frombuffer(joined.hotspots, HOTSPOT),
        withdrawn_among=partial(lookups.withdrawn_among, now),
    )
    return Occasion(person, situation, memory.seq, 0, joined.meeting_id, at)


def lose_friend(user: str, lost: FriendLost, lookups: Lookups, people: People, model: Model) -> Occasion | None:
    """None unless the person's prediction drew on that friend."""
    person = people.person(user)
    memory = person.memory
    if lost.erased:
        memory.companions.pop(lost.friend, None)
    if lost.friend not in memory.drew_on:
        return None
    now = max(lost.time, memory.as_of)
    friends, history = lookups.friends(user, now), people.peek(user)
    meetings = history[history["flags"] & MEETING != 0]
    if (lost.friend in friends and not lost.erased) or not len(meetings):
        return None
    memory.revision += 1
    situation = _as_of(now, user, friends, history, lookups, people, model)
    return Occasion(person, situation, memory.seq, memory.revision, memory.meeting_id, memory.at)


def _join_past(user: str, joined: Joined, lookups: Lookups, people: People, model: Model) -> Occasion:
    person, hour = people.person(user), hour_of_week(joined.at, zone_of(joined.own_place))
    memory, now = person.memory, person.memory.as_of
    memory.seq, memory.revision = memory.seq + 1, 0
    for friend in joined.present:
        met(memory.companions, friend, memory.seq)
    people.logs[user] += meeting_record(joined.own_place, joined.at, joined.size, joined.public, hour, joined.phone)
    friends = sorted(set(lookups.friends(user, now)).intersection(lookups.friends(user, max(now, joined.reached))))
    situation = _as_of(now, user, friends, people.history(user), lookups, people, model)
    return Occasion(person, situation, memory.seq, 0, joined.meeting_id, memory.at, is_past=True)


def _as_of(
    now: float, user: str, friends: list[str], history: Records, lookups: Lookups, people: People, model: Model
) -> Situation:
    """Between meetings."""
    memory, meetings = people.person(user).memory, history[history["flags"] & MEETING != 0]
    companions = _ties_with(friends, memory)
    memory.as_of, memory.drew_on = now, model.choose_friends(friends, companions)
    place = int(history[-1]["place"])
    return Situation(
        user_id=user,
        at=now,
        gap_h=None,
        meeting_place=place,
        place=place,
        zone=zone_of(place),
        start=memory.at,
        size=int(meetings[-1]["detail"]),
        history=history,
        present=[],
        companions=companions,
        friend_count=len(friends),
        friends=people.tails(memory.drew_on),
        hotspots=np.frombuffer(memory.hotspots, HOTSPOT),
        withdrawn_among=partial(lookups.withdrawn_among, now),
    )


def _ties_with(friends: list[str], memory: Memory) -> Companions:
    """Those with former friends stay stored: the friend list may have run ahead, which must leave no lasting trace."""
    present = memory.companions.keys() & friends
    return {friend: tie for friend, tie in memory.companions.items() if friend in present}
