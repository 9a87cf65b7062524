"""What a model is given at each meeting, and what it gives back."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Floats, Ints, Records
from whenwhere.forecast.company.ties import Companions
from whenwhere.forecast.history import has_been_to
from whenwhere.forecast.routines import Routines
from whenwhere.forecast.trials import CompanyTrial, Trial
from whenwhere.messages.outputs import Reason

MIN_GAP_H = 1 / 60
REASONS: tuple[Reason, ...] = ("habit", "recent", "friends", "nearby")

type Filter = dict[str, Any]
"""A model's state for one person, stored as JSON. It is empty before their first meeting."""


class FriendLogs(NamedTuple):
    """The friends that a model may read: those already met, closest first, and then others."""

    ids: list[str]
    logs: list[bytearray]
    """Their latest records, as they were appended."""
    sizes: list[int]
    """Of those, in bytes. What is appended later is no part of the situation."""

    @classmethod
    def of(cls, ids: list[str], logs: Mapping[str, bytearray]) -> FriendLogs:
        return cls(ids, own := list(map(logs.__getitem__, ids)), list(map(len, own)))

    def only(self, ids: list[str]) -> FriendLogs:
        numbers = list(map({friend: number for number, friend in enumerate(self.ids)}.__getitem__, ids))
        return FriendLogs(ids, [self.logs[number] for number in numbers], [self.sizes[number] for number in numbers])


@dataclass(slots=True)
class Situation:
    """All that is known when a person becomes a member of a meeting, or their prediction is revised."""

    user_id: str
    seq: int
    """The number of their meetings."""
    at: float
    gap_h: float | None
    """Hours since their previous meeting, at least `MIN_GAP_H`; None at their first."""
    meeting_place: int
    """That of the meeting's first check-in. Only for scoring: it may be a friend's home."""
    place: int
    """Where they are, which is always a place that they have checked in at."""
    zone: tzinfo
    offset_s: float
    """Of that zone from UTC, at `at`."""
    met_at: float
    """When they joined their latest meeting."""
    start: float
    size: int
    history: Records
    """Their own, oldest first, this meeting included."""
    routines: Routines
    present: list[str]
    """Their friends in this meeting."""
    companions: Companions
    """With `present` already counted."""
    friend_count: int
    friends: FriendLogs
    hotspots: Records
    """`HOTSPOT` rows for the region around the meeting."""
    withdrawn_among: Callable[[Iterable[int]], list[int]]
    """A record says that its place was public then. Someone may since have moved in."""
    importance: float = 0.0
    """What the forecast's outcome is to count for in learning."""
    is_revision: bool = True
    """Whether it lies between meetings, so that there is no gap to learn from."""

    def hidden(self, places: Iterable[int]) -> list[int]:
        """The last check of a ranking, whichever model made it."""
        return [place for place in self.withdrawn_among(places) if not has_been_to(self.history, place)]


class TimeForecast(NamedTuple):
    """In epoch seconds; `within` follows `HORIZONS_S`."""

    time: float
    p10: float | None = None
    p90: float | None = None
    within: tuple[float, ...] | None = None


class Forecast(NamedTuple):
    when: TimeForecast
    places: Ints
    """Best first."""
    probabilities: Floats
    reasons: NDArray[np.uint8]
    """Indices into `REASONS`."""
    companions: list[tuple[str, float]]
    trials: tuple[Trial, CompanyTrial] | None = None
    fit_failed: bool = False
    """Whether the model has just given up on this person, and goes by a simple rule from now on."""

    def without(self, places: list[int]) -> Forecast:
        if not places:
            return self
        kept = np.array([place not in places for place in self.places.tolist()], bool)
        return self._replace(
            places=self.places[kept], probabilities=self.probabilities[kept], reasons=self.reasons[kept]
        )


class Model(Protocol):
    friend_records: int
    """How many of each chosen friend's latest records the model reads."""
    friends_read: int | None
    """How many friends it reads, or None for all."""

    def use(self, weights: Any) -> None:
        """From now on."""

    def routines(self, history: Records, now: float, offset_s: float, here: int) -> Routines: ...

    def forecast(self, states: Sequence[Filter], situations: Sequence[Situation]) -> list[Forecast]:
        """In order, learn from each meeting, changing its person's state in place, and forecast their next.

        A state and its time forecast must not depend on `situation.friends`: other workers write those records, at
        their own pace.
        """

    def remaining(self, state: Filter, at: float, now: float) -> TimeForecast:
        """The time forecast made at `at`, given that there has been no meeting up to `now`."""
