"""What the intake makes of check-ins and fixes: where people were, and from when to when."""

from collections.abc import Sequence

import msgspec
import numpy as np

from whenwhere.common.arrays import Ints, Records
from whenwhere.messages.friend_lists import end_to_end, list_at

CHECKED_IN, ARRIVED, STAYED, LEFT, GLIMPSED, RETRACTED = range(6)
"""`ARRIVED`, `STAYED` and `LEFT` are news of a phone's visit. `GLIMPSED` is one fix of a phone that reports too seldom
to show a short visit. `RETRACTED` takes back a check-in that turned out to be a fix."""
RUN_GAP_S = 25 * 60.0
"""A phone that reports every twenty minutes is still reporting. A shorter break parts no visit and no meeting."""

SIGHTING = np.dtype(
    [
        ("first", "<f8"),
        ("seen", "<f8"),
        ("since", "<f8"),  # what lies before this was told by earlier sightings of the visit
        ("lat", "<f8"),
        ("lon", "<f8"),
        ("watermark", "<f8"),  # as it arrived
        ("order", "<i8"),  # of its own event in the whole batch; those that it leads to follow
        ("place", "<i8"),
        ("friends", "<i4"),  # where its person's friend list begins
        ("every_s", "<u2"),  # between the visit's fixes
        ("venue_sum", "<u2"),
        ("kind", "u1"),
        ("fame", "u1"),  # of its place, once it was made
        ("is_rise", "?"),  # in that
        ("is_trial", "?"),
        ("reached", "<f8"),  # the time of the latest record so far, whoever's it was
    ]
)


class Venue(msgspec.Struct, array_like=True, frozen=True, gc=False):
    name: str = ""
    category: str = ""

    def over(self, older: Venue | None) -> Venue:
        return Venue(self.name or older.name, self.category or older.category) if older else self


class Sightings(msgspec.Struct, array_like=True):
    packed: bytes = b""
    user_id: Sequence[str] = ()
    area: Sequence[str] = ()
    venues: dict[int, Venue] = msgspec.field(default_factory=dict)
    """By row, for those that named one."""
    friend_lists: bytes = b""

    @property
    def rows(self) -> Records:
        return np.frombuffer(self.packed, SIGHTING)

    def __len__(self) -> int:
        return len(self.user_id)

    def take(self, indices: Ints | list[int]) -> Sightings:
        rows, chosen = self.rows[indices], np.asarray(indices).tolist()
        starts, numbers = np.unique(rows["friends"], return_inverse=True)
        lists, moved = end_to_end([list_at(self.friend_lists, start) for start in starts.tolist()])
        rows["friends"] = moved[numbers]
        venues = {new: self.venues[old] for new, old in enumerate(chosen if self.venues else ()) if old in self.venues}
        users, areas = ([column[i] for i in chosen] for column in (self.user_id, self.area))
        return Sightings(rows.tobytes(), users, areas, venues, lists)
