"""The paper's ranking of places: ξ·temporal + (1 − ξ)·social."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Floats, Ints, Records
from whenwhere.common.ragged import Ragged
from whenwhere.forecast.cases import Cases, friends_of
from whenwhere.forecast.history import MEETING, MEETINGS_KEPT, RECORD, tidy
from whenwhere.forecast.model import REASONS, Situation
from whenwhere.forecast.predictability.labels import label
from whenwhere.forecast.where.best import best_of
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

    def ranked(self, xi: float, top: int) -> Ints:
        """Indices, best first."""
        best: Ints = best_of(self.scores(xi), top)
        return best

    def reasons(self, xi: float) -> NDArray[np.uint8]:
        social = (1 - xi) * self.social > xi * self.temporal
        return np.where(social, REASONS.index("friends"), REASONS.index("habit")).astype(np.uint8)


def candidates(situation: Situation, time: float, settings: ModelSettings) -> tuple[PaperCandidates, PaperCandidates]:
    """For a meeting forecast at `time`: those that may be shown, and all. The paper itself has no privacy rule."""
    own, (theirs, ends) = situation.history, _friends_check_ins(situation, settings.history_visits)
    # Ages count from the newest check-in, so that the weights of long-silent friends do not all underflow.
    recency = np.exp2((theirs["time"] - np.float64(theirs["time"].max(initial=0))) / settings.paper_half_life_s)
    recency /= recency.sum()
    places, index = _numbered(np.concatenate([own["place"], theirs["place"]]))
    own_index, their_index = index[: len(own)], index[len(own) :]

    is_meeting, hours = own["flags"] & MEETING != 0, np.zeros(len(places))
    met_at = np.unique(own_index[is_meeting])
    hours[met_at] = [hour_of_week(time, zone_of(place)) for place in places[met_at].tolist()]
    same_hour = is_meeting & (own["hour"] == hours[own_index])
    temporal = np.bincount(own_index, same_hour, len(places)) / max(same_hour.sum(), 1)
    allowed = usable(own, theirs, ends, situation.hotspots)
    social, shown = (np.bincount(their_index, one, len(places)).astype(float) for one in (recency, recency * allowed))
    is_shown = np.zeros(len(places), bool)
    is_shown[own_index] = is_shown[their_index[allowed]] = True
    return PaperCandidates(places[is_shown], temporal[is_shown], shown[is_shown]), PaperCandidates(
        places, temporal, social
    )


def _numbered(keys: Ints) -> tuple[Ints, Ints]:
    """As `np.unique` with its inverse, but only the distinct keys are sorted."""
    labels, numbers = label(keys), np.empty(len(keys), np.int64)
    firsts = np.flatnonzero(labels == np.arange(len(keys)))
    firsts = firsts[keys[firsts].argsort()]
    numbers[firsts] = np.arange(len(firsts))
    return keys[firsts], numbers[labels]


def _friends_check_ins(situation: Situation, visits_kept: int) -> tuple[Records, Ints]:
    """One friend after another, and where each one's end."""
    records, ties = friends_of(Cases.of([situation]), 0, len(situation.friends.ids), visits_kept + MEETINGS_KEPT)
    logs = [tidy(records[start:end].tobytes(), visits_kept) for start, end in ties[["start", "end"]].tolist()]
    records, bounds = Ragged.of(logs, RECORD)
    visits = np.flatnonzero(records["flags"] & MEETING == 0)
    return records.take(visits), visits.searchsorted(bounds[1:])
