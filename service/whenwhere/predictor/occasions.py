"""What calls for a prediction: joining a meeting, losing a friend, moving, or a routine's turn coming near."""

from functools import partial
from math import inf
from typing import NamedTuple

import numpy as np

from whenwhere.common.arrays import Records
from whenwhere.forecast.company.ties import Companions, met
from whenwhere.forecast.history import latest_size, meeting_record
from whenwhere.forecast.model import MIN_GAP_H, Model, Situation
from whenwhere.forecast.routines import NO_ROUTINES
from whenwhere.messages.batches import FriendLost, Joined
from whenwhere.messages.outputs import Cause
from whenwhere.places.hotspots import HOTSPOT, hottest
from whenwhere.places.keys import NOWHERE
from whenwhere.places.local_time import hour_of_week, time_at, utc_offset_s, zone_of
from whenwhere.predictor.friends import looked_at
from whenwhere.predictor.lookups import Lookups
from whenwhere.predictor.people import Memory, People, Person

LIKELY = 0.5
NOTICE_S = 2 * 3600
"""A turn that is `LIKELY` is announced this long before its usual time."""


class Occasion(NamedTuple):
    person: Person
    situation: Situation
    """Later events leave this and the rest as they are."""
    cause: Cause
    revision: int
    meeting_id: str

    def due(self, reached: float) -> float:
        """When the next meeting will have become likely."""
        if (situation := self.situation).routines is NO_ROUTINES:
            return inf
        turns = (
            time_at(hour, situation.zone)
            for hour, _, chance, _ in situation.routines.slots.tolist()
            if chance >= LIKELY
        )
        return next(
            (due for turn in turns if (due := float(round(turn - NOTICE_S))) > max(situation.at + 60, reached)), inf
        )


class Occasions:
    """Gathers what a model needs to know at each."""

    def __init__(self, lookups: Lookups, people: People, model: Model) -> None:
        self._lookups, self._people, self._model = lookups, people, model

    def join(self, user: str, joined: Joined, reached: float, importance: float) -> Occasion:
        person, people = self._people.person(user), self._people
        memory, is_past = person.memory, joined.is_late and joined.at < person.memory.at
        # Detectors order a person's meetings within an area; only here are all their areas seen.
        at = joined.at if is_past else max(joined.at, memory.at)
        gap_h = max((at - memory.at) / 3600, MIN_GAP_H) if memory.seq else None
        memory.seq, memory.revision = memory.seq + 1, 0
        for friend in joined.present:
            met(memory.companions, friend, memory.seq)
        hour = hour_of_week(at, zone_of(joined.own_place))
        people.logs[user] += meeting_record(joined.own_place, at, joined.size, joined.public, hour, joined.phone)
        # A late check-in does not bring back a friend, or a place, that the stream has since lost.
        friends, now = self._lookups.friends(user, joined.at), max(joined.at, reached)
        if now > joined.at:
            friends = sorted(set(friends).intersection(self._lookups.friends(user, now)))
        if is_past:
            situation = self.between_meetings(user, memory.as_of, friends, people.history(user))
            return self._occasion(person, situation, "meeting")._replace(meeting_id=joined.meeting_id)
        memory.meeting_id, memory.at, memory.hotspots = joined.meeting_id, at, hottest(joined.hotspots)
        situation = self._situation(user, at, friends, people.history(user), joined.own_place, joined.hotspots, now)
        situation.gap_h, situation.meeting_place, situation.start = gap_h, joined.meeting_place, joined.start
        situation.size, situation.present, situation.friend_count = joined.size, joined.present, joined.friend_count
        situation.importance, situation.is_revision = importance, False
        return self._occasion(person, situation, "meeting")

    def lose_friend(self, user: str, lost: FriendLost) -> Occasion | None:
        """None unless the person's prediction drew on that friend."""
        memory = self._people.person(user).memory
        if lost.erased:
            memory.companions.pop(lost.friend, None)
            memory.company_trials = [trial for trial in memory.company_trials if lost.friend not in trial.rows]
        if lost.friend not in memory.drew_on:
            return None
        if not lost.erased and lost.friend in self._lookups.friends(user, max(lost.time, memory.as_of)):
            return None
        return self.revise(user, lost.time, "friends")

    def revise(self, user: str, time: float, cause: Cause) -> Occasion | None:
        """None for someone whose state has expired."""
        person, history = self._people.person(user), self._people.peek(user)
        if not (person.memory.seq and latest_size(history)):
            return None
        person.memory.revision, now = person.memory.revision + 1, max(time, person.memory.as_of)
        friends = self._lookups.friends(user, now)
        return self._occasion(person, self.between_meetings(user, now, friends, history), cause)

    def between_meetings(
        self, user: str, now: float, friends: list[str], history: Records, hotspots: bytes = b""
    ) -> Situation:
        """It changes nothing."""
        memory, place = self._people.person(user).memory, history.item(-1)[0] if len(history) else NOWHERE
        situation = self._situation(user, now, friends, history, place, hotspots or memory.hotspots, now)
        situation.start, situation.size = memory.at, latest_size(history) or 2
        return situation

    def _situation(
        self, user: str, at: float, friends: list[str], history: Records, place: int, hotspots: bytes, now: float
    ) -> Situation:
        memory, model, zone = self._people.person(user).memory, self._model, zone_of(place)
        companions, offset_s = _ties_with(friends, memory), utc_offset_s(at, zone)
        return Situation(
            user_id=user,
            seq=memory.seq,
            at=at,
            gap_h=None,
            meeting_place=place,
            place=place,
            zone=zone,
            offset_s=offset_s,
            met_at=memory.at,
            start=at,
            size=2,
            history=history,
            routines=model.routines(history, at, offset_s, place),
            present=[],
            companions=companions,
            friend_count=len(friends),
            friends=self._people.friends(looked_at(friends, companions, model.friends_read), at),
            hotspots=np.frombuffer(hotspots, HOTSPOT),
            withdrawn_among=partial(self._lookups.withdrawn_among, now),
        )

    def _occasion(self, person: Person, situation: Situation, cause: Cause) -> Occasion:
        # Not just the friends whom the model chooses: that depends on how far other workers have got.
        memory = person.memory
        memory.as_of, memory.drew_on = situation.at, situation.friends.ids
        return Occasion(person, situation, cause, memory.revision, memory.meeting_id)


def _ties_with(friends: list[str], memory: Memory) -> Companions:
    """Those with former friends stay stored: the friend list may have run ahead, which must leave no lasting trace."""
    present = memory.companions.keys() & friends
    return {friend: tie for friend, tie in memory.companions.items() if friend in present}
