"""The paper's ranking of places: ξ·temporal + (1 − ξ)·social."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenwhere.forecast.history import MEETING, PUBLIC, RECORD, Records, tidy
from whenwhere.forecast.kalman import Floats
from whenwhere.forecast.model import REASONS, Situation
from whenwhere.places.local_time import hour_of_week, zone_of
from whenwhere.settings import ModelSettings


class Candidates(NamedTuple):
    """Every place where the person or a friend has been."""

    places: NDArray[np.int64]
    temporal: Floats
    """Its share of the person's meetings in the forecast's hour of the week, by its own local time."""
    social: Floats
    """Its share of the friends' check-ins, weighted by recency."""
    listable: NDArray[np.bool_]
    """The person has been there, or enough people have for it to be nobody's secret."""

    def scores(self, xi: float) -> Floats:
        return xi * self.temporal + (1 - xi) * self.social

    def ranked(self, xi: float, private: bool = True) -> NDArray[np.intp]:
        """Indices, best first; with `private`, of the listable places only."""
        order = np.argsort(-self.scores(xi), kind="stable")
        return order[self.listable[order]] if private else order

    def reasons(self, xi: float) -> NDArray[np.uint8]:
        social = (1 - xi) * self.social > xi * self.temporal
        return np.where(social, REASONS.index("friends"), REASONS.index("habit")).astype(np.uint8)


def candidates(situation: Situation, time: float, settings: ModelSettings) -> Candidates:
    """The candidates for a meeting forecast at `time`."""
    own, theirs = situation.history, _friends_check_ins(situation, settings.history_visits)
    places, index = np.unique(np.concatenate([own["place"], theirs["place"]]), return_inverse=True)
    own_index, their_index = index[: len(own)], index[len(own) :]

    is_meeting, hours = own["flags"] & MEETING != 0, np.zeros(len(places))
    met_at = np.unique(own_index[is_meeting])
    hours[met_at] = [hour_of_week(time, zone_of(place)) for place in places[met_at].tolist()]
    same_hour = is_meeting & (own["hour"] == hours[own_index])
    # Ages count from the newest check-in, so that the weights of long-silent friends do not all underflow.
    age_s = theirs["time"].max(initial=0) - theirs["time"]
    recency = 0.5 ** (age_s / settings.paper_half_life_s)

    listable = np.isin(places, situation.hotspots["place"])
    listable[own_index] = True
    listable[their_index[theirs["flags"] & PUBLIC != 0]] = True
    temporal = _shares(own_index, same_hour.astype(np.float64), len(places))
    return Candidates(places, temporal, _shares(their_index, recency, len(places)), listable)


def _friends_check_ins(situation: Situation, visits_kept: int) -> Records:
    logs = (tidy(log, visits_kept).tobytes() for _, log in sorted(situation.friends.items()))
    records: Records = np.frombuffer(b"".join(logs), RECORD)
    # Another worker may be further through a backlog, and have written a friend's later check-ins.
    past: Records = records.compress((records["flags"] & MEETING == 0) & (records["time"] <= situation.at))
    return past


def _shares(index: NDArray[np.intp], weights: Floats, size: int) -> Floats:
    return np.asarray(np.bincount(index, weights, size) / (weights.sum() or 1.0), np.float64)
