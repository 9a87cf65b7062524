"""Makes sightings of check-ins and fixes, with their places and their people's friends."""

from collections.abc import Sequence
from zlib import crc32

import numpy as np

from whenwhere.common.arrays import Floats, Ints, Records
from whenwhere.intake.epochs import Epoch
from whenwhere.intake.phones import Phones
from whenwhere.messages.batches import EVENTS_PER_CHECK_IN, EVENTS_PER_SIGHTING
from whenwhere.messages.friend_lists import FriendLists, JoinedLists
from whenwhere.messages.inputs import CheckIn
from whenwhere.messages.sightings import CHECKED_IN, Sightings, Venue
from whenwhere.places.hotspots import fame_of
from whenwhere.places.keys import FIRST_VENUE_TAG, TAGS
from whenwhere.places.names import Mention, Names, venue_key
from whenwhere.places.scheme import Places
from whenwhere.places.visitors import Visitors


class Sighter:
    def __init__(self, phones: Phones, places: Places, lists: FriendLists, visitors: Visitors, names: Names) -> None:
        self._phones, self._places, self._lists, self._visitors, self._names = phones, places, lists, visitors, names

    def sight(
        self, check_ins: Sequence[CheckIn], times: list[float], watermarks: Floats, reached: float, epoch: Epoch
    ) -> tuple[Sightings, int]:
        """Also says how many were too vague to use. `reached` is the time of the latest check-in before these."""
        rows, vague = self._phones.follow(check_ins, watermarks)
        sources, is_check_in = rows["order"].copy(), rows["kind"] == CHECKED_IN
        rank = np.arange(len(rows)) - sources.searchsorted(sources)
        rows["order"] = sources * EVENTS_PER_CHECK_IN + rank * EVENTS_PER_SIGHTING
        made_by = list(map(check_ins.__getitem__, sources.tolist()))
        users, venues = [one.user_id for one in made_by], [one.venue_id for one in made_by]
        for i in np.flatnonzero(~is_check_in).tolist() if any(venues) else ():
            venues[i] = ""
        rows["place"] = self._places.locate_all(rows["lat"].tolist(), rows["lon"].tolist(), venues)
        rows["venue_sum"] = np.fromiter(map(crc32, map(str.encode, venues)), np.uint32, len(venues))
        lists, rows["friends"] = self._lists.joined(users)
        friends, said = JoinedLists.of(lists), np.flatnonzero(is_check_in)
        visits = self._count(rows, said, rows["place"][said], users, friends, reached)
        rows["fame"][said], rows["is_rise"][said] = fame_of(visits), fame_of(visits) > fame_of(visits - 1)
        rows["reached"], rows["is_trial"] = (
            np.maximum.accumulate([reached, *times])[sources + 1],
            epoch.sample(len(rows)),
        )
        named = {
            i: Venue(one.venue_name, one.venue_category)
            for i, one in enumerate(made_by)
            if (one.venue_name or one.venue_category) and is_check_in[i]
        }
        if named:
            self._name(rows, named, users, venues, friends, reached)
        return Sightings(rows.tobytes(), users, [one.area for one in made_by], named, lists), vague

    def _count(
        self, rows: Records, chosen: Ints, keys: Ints, users: list[str], friends: JoinedLists, reached: float
    ) -> Ints:
        own = users if len(chosen) == len(users) else list(map(users.__getitem__, chosen.tolist()))
        return self._visitors.note(keys, own, rows["first"][chosen], friends, rows["friends"][chosen], reached)

    def _name(
        self,
        rows: Records,
        named: dict[int, Venue],
        users: list[str],
        venues: list[str],
        friends: JoinedLists,
        reached: float,
    ) -> None:
        """A venue that is a place of its own is only ever listed for those who may know of it."""
        chosen = np.array(list(named))
        places = rows["place"][chosen]
        keys, visits, in_cell = places.copy(), np.ones(len(chosen), np.int64), places % TAGS < FIRST_VENUE_TAG
        pairs = zip(chosen[in_cell].tolist(), places[in_cell].tolist(), strict=True)
        keys[in_cell] = [venue_key(place, venues[i] or named[i].name) for i, place in pairs]
        visits[in_cell] = self._count(rows, chosen[in_cell], keys[in_cell], users, friends, reached)
        columns = places.tolist(), rows["first"][chosen].tolist(), keys.tolist(), named.values(), visits.tolist()
        self._names.note(list(map(Mention, *columns, strict=True)))
