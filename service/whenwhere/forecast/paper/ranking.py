"""The paper's ranking of places: ξ·temporal + (1 − ξ)·social."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Floats, Ints, Records
from whenwhere.common.ragged import Ragged
from whenwhere.forecast.cases import Cases, friends_of
from whenwhere.forecast.history import MEETING, MEETINGS_KEPT, RECORD, tidy
from whenwhere.forecast.model import REASONS, Situation
from whenwhere.forecast.where.discretion import usable
from whenwhere.places.local_time import hour_of_week, zone_of
from whenwhere.settings import ModelSettings


class PaperCandidates(NamedTuple):
    """Places where the person or a friend has been."""

    places: Ints
    temporal: Floats
    """Its share of the person's meetings in the forecast's hour of the week, by its own local time."""
    social: Floats
    """Its share of the friends' check-ins, weighted by recency."""

    def scores(self, xi: float) -> Floats:
        return xi * self.temporal + (1 - xi) * self.social

    def ranked(self, xi: float) -> NDArray[np.intp]:
        """Indices, best first."""
        return np.argsort(-self.scores(xi), kind="stable")

    def reasons(self, xi: float) -> NDArray[np.uint8]:
        social = (1 - xi) * self.social > xi * self.temporal
        return np.where(social, REASONS.index("friends"), REASONS.index("habit")).astype(np.uint8)


def candidates(situation: Situation, time: float, settings: ModelSettings, discreet: bool = True) -> PaperCandidates:
    """The candidates for a meeting forecast at `time`. The paper itself uses all of the friends' check-ins."""
    own, (theirs, ends) = situation.history, _friends_check_ins(situation, settings.history_visits)
    # Ages count from the newest check-in, so that the weights of long-silent friends do not all underflow.
    recency = 0.5 ** ((theirs["time"].max(initial=0) - theirs["time"]) / settings.paper_half_life_s)
    recency /= recency.sum()
    if discreet:
        allowed = usable(own, theirs, ends, situation.hotspots)
        theirs, recency = theirs.compress(allowed), recency[allowed]
    places, index = np.unique(np.concatenate([own["place"], theirs["place"]]), return_inverse=True)
    own_index, their_index = index[: len(own)], index[len(own) :]

    is_meeting, hours = own["flags"] & MEETING != 0, np.zeros(len(places))
    met_at = np.unique(own_index[is_meeting])
    hours[met_at] = [hour_of_week(time, zone_of(place)) for place in places[met_at].tolist()]
    same_hour = is_meeting & (own["hour"] == hours[own_index])
    temporal = np.bincount(own_index, same_hour, len(places)) / max(same_hour.sum(), 1)
    return PaperCandidates(places, temporal, np.bincount(their_index, recency, len(places)).astype(np.float64))


def _friends_check_ins(situation: Situation, visits_kept: int) -> tuple[Records, Ints]:
    """One friend after another, and where each one's end."""
    records, ties = friends_of(Cases.of([situation]), 0, len(situation.friends.ids), visits_kept + MEETINGS_KEPT)
    logs = Ragged.of(
        [tidy(records[start:end].tobytes(), visits_kept) for start, end in ties[["start", "end"]].tolist()], RECORD
    )
    visits = np.flatnonzero(logs.items["flags"] & MEETING == 0)
    return logs.items.take(visits), visits.searchsorted(logs.bounds[1:])
