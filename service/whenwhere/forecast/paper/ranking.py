"""The paper's ranking of places: ξ·temporal + (1 − ξ)·social."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Flags, Floats, Ints, Records
from whenwhere.common.compiling import kernel
from whenwhere.common.ragged import Ragged
from whenwhere.forecast.cases import Cases, friends_of
from whenwhere.forecast.history import MEETING, MEETINGS_KEPT, tidy_visits
from whenwhere.forecast.model import REASONS, Situation
from whenwhere.forecast.where.best import best_of
from whenwhere.forecast.where.discretion import usable
from whenwhere.forecast.where.place_table import SLOT, row_of, table_size
from whenwhere.places.local_time import hour_of_week, zone_of
from whenwhere.settings import ModelSettings

_TALLY = np.dtype([("place", "i8"), ("social", "f8"), ("shown", "f8"), ("is_shown", "?")], align=True)
"""`shown` is the part of `social` that the privacy rule allows."""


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
    own, (theirs, bounds) = situation.history, _friends_check_ins(situation, settings.history_visits)
    # Ages count from the newest check-in, so that the weights of long-silent friends do not all underflow.
    times = theirs["time"].astype(float)
    recency = np.exp2((times - times.max(initial=0)) / settings.paper_half_life_s)
    found = _tally(own, theirs, recency / recency.sum(), usable(own, theirs, bounds[1:], situation.hotspots))
    found = found.take(found["place"].argsort())
    places, met, temporal = found["place"].copy(), own[own["flags"] & MEETING != 0], np.zeros(len(found))
    zones = list(map(zone_of, met["place"].tolist()))
    hours = {zone: hour_of_week(time, zone) for zone in set(zones)}
    if len(same_hour := met["place"][met["hour"] == list(map(hours.__getitem__, zones))]):
        temporal = np.bincount(places.searchsorted(same_hour), minlength=len(places)) / len(same_hour)
    is_shown = found["is_shown"]
    return (
        PaperCandidates(places[is_shown], temporal[is_shown], found["shown"][is_shown]),
        PaperCandidates(places, temporal, found["social"].copy()),
    )


@kernel
def _tally(own: Records, theirs: Records, weights: Floats, allowed: Flags) -> Records:
    """A `_TALLY` for each place."""
    slots = np.zeros(table_size(len(own) + len(theirs)), SLOT)
    rows, count = np.empty(len(own) + len(theirs), _TALLY), 0
    for i in range(len(rows)):
        friends = i - len(own)
        slot = slots[row_of(own[i]["place"] if friends < 0 else theirs[friends]["place"], slots)]
        if not slot["row"]:
            new, count = rows[count], count + 1
            slot["row"], new["place"], new["social"], new["shown"], new["is_shown"] = (
                count,
                slot["place"],
                0,
                0,
                friends < 0,
            )
        if friends >= 0:
            row = rows[slot["row"] - 1]
            row["social"] += weights[friends]
            row["shown"] += weights[friends] * allowed[friends]
            row["is_shown"] |= allowed[friends]
    return rows[:count]


def _friends_check_ins(situation: Situation, visits_kept: int) -> Ragged:
    records, ties = friends_of(Cases.of([situation]), 0, len(situation.friends.ids), visits_kept + MEETINGS_KEPT)
    return tidy_visits(Ragged(records, np.append(0, ties["end"])), visits_kept)
