"""Takes sightings through the stays to the rules of a meeting, and keeps what a late upload will need."""

from collections.abc import Iterator, Mapping
from math import inf, log2
from typing import NamedTuple

import numpy as np
from msgspec.structs import astuple
from numpy.typing import NDArray

from whenwhere.common.table import Reader, Writes
from whenwhere.detector.clustering import Clustering
from whenwhere.detector.index import NONE, Reach
from whenwhere.detector.matching import TOO_LATE
from whenwhere.detector.meeting import Admission, OpenMeeting
from whenwhere.detector.overlaps import Overlaps
from whenwhere.detector.past import SEGMENTS_TABLE, Past
from whenwhere.detector.register import MeetingRegister
from whenwhere.detector.stays import Stay, Stays
from whenwhere.messages.friend_lists import ever_friends, friends_at
from whenwhere.messages.sightings import LEFT, Sightings
from whenwhere.places.sphere import chord_m
from whenwhere.settings import MeetingSettings

STAYS_TABLE, MEETINGS_TABLE = "stays", "meetings"
UPLOADING_S = 600
"""A meeting that a late upload has made stays open this much longer, for the rest of the upload."""
_SWEEP_EVERY_S = 900


class Joining(NamedTuple):
    """What one sighting did to a meeting."""

    number: int
    """Of the sighting, among those given."""
    meeting: OpenMeeting
    started: bool
    newcomers: list[str]
    friends: list[str]
    """The members who are friends of the person who was sighted."""
    is_late: bool


class Finder:
    def __init__(self, rules: MeetingSettings, read: Reader, stored: Mapping[str, Mapping[bytes, bytes]]) -> None:
        lone_life_s = min(rules.half_life_s * log2(1 / rules.min_density), rules.presence_s)
        upload_s = max(rules.upload_s - rules.lateness_s, 0)
        self.stays = Stays(
            Reach(chord_m(rules.reach_m), *map(float, (lone_life_s, rules.presence_s, rules.stay_s, upload_s)))
        )
        self.meetings = MeetingRegister(self.stays, rules)
        self._clustering = Clustering(self.stays, self.meetings, rules)
        self._overlaps = Overlaps(self.stays, self.meetings)
        self._past = Past(read, stored.get(SEGMENTS_TABLE, {}))
        self._sweep_at = -inf
        self.stays.restore({int(slot): stay for slot, stay in stored.get(STAYS_TABLE, {}).items()})
        self.meetings.restore(stored.get(MEETINGS_TABLE, {}).values())

    def add(self, sightings: Sightings, notes: NDArray[np.uint8]) -> Iterator[Joining | OpenMeeting]:
        """Apply sightings in the order given, each judged at its own time. Fills in `notes` as `match` does.

        Yields, as they happen, each joining and each meeting that has ended.
        """
        rows = sightings.rows[["seen", "watermark", "friends", "kind"]]
        self._recall(sightings)
        for number, slot, own, slots in self.stays.take_in(sightings, self.meetings.due, notes):
            seen, watermark, start, kind = rows.item(number)
            if slot == NONE:
                yield from self.meetings.end(watermark)
                continue
            new, nearby = self.stays[slot], list(map(self.stays.__getitem__, slots.tolist()))
            # Most news of a phone's visit brings nobody in, and needs no friends.
            friends = [] if new.phone else friends_at(sightings.friend_lists, seen, start)
            admissions = list(self._meet(new, own, nearby, friends, seen < watermark))
            if (
                not (admissions or new.met_until)
                and kind < LEFT
                and seen < watermark
                and any(stay.met_until for stay in nearby)
            ):
                notes[number] |= TOO_LATE
            for meeting, started, newcomers in map(astuple, admissions):
                if seen < watermark:
                    meeting.held_until = watermark + UPLOADING_S
                if newcomers:
                    friends = friends or friends_at(sightings.friend_lists, seen, start)
                    present = [friend for friend in friends if friend in meeting.members]
                    yield Joining(number, meeting, started, newcomers, present, seen < watermark)

    def expire(self, watermark: float, ends_before: float = -inf) -> Iterator[OpenMeeting]:
        """Put away the groups that closed before `watermark`, and yield the meetings among them."""
        yield from self.meetings.end(max(watermark, ends_before))
        # Nobody is told when a lone group closes, so they go many at a time.
        if watermark >= self._sweep_at:
            self._past.expire(watermark - self.stays.reach.upload_s - self.stays.reach.presence_s)
            self._past.put(self.stays.take_closed(watermark))
            self._sweep_at = watermark + _SWEEP_EVERY_S

    def erase(self, users: set[str]) -> None:
        slots = self.stays.of(users)
        self.meetings.erase(list(map(self.stays.__getitem__, slots)))
        self.stays.release(slots)
        self._past.take(users)

    def flush(self) -> Writes:
        held: Writes = {STAYS_TABLE: self.stays.flush(), MEETINGS_TABLE: self.meetings.flush()}
        return held | self._past.flush()

    def _meet(self, new: Stay, own: int, nearby: list[Stay], friends: list[str], is_late: bool) -> Iterator[Admission]:
        slot, visits = new.slot, [stay for stay in nearby if stay.phone or new.phone]
        if not new.phone:
            check_ins = [stay for stay in nearby if not (stay.phone or stay.met_until)]
            if admission := self._clustering.meet(new, own, check_ins, friends, is_late):
                slot = admission.meeting.members[new.user].slot
                yield admission
        if visits:
            yield from self._overlaps.meet(slot, visits)

    def _recall(self, sightings: Sightings) -> None:
        """Bring back the past of everyone whose sighting is late, and of their friends."""
        rows, reach = sightings.rows, self.stays.reach
        late = np.flatnonzero(
            (rows["since"] < rows["watermark"]) & (rows["seen"] >= rows["watermark"] - reach.upload_s)
        )
        if len(late):
            users = set(map(sightings.user_id.__getitem__, late.tolist()))
            users.update(
                *(ever_friends(sightings.friend_lists, start) for start in set(rows["friends"][late].tolist()))
            )
            self.stays.bring_back(self._past.take(users, rows["since"][late].min() - reach.presence_s))
