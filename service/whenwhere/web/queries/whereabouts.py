"""Where a person most likely is at a given time: each check-in votes for its place."""

import numpy as np
from typing_extensions import TypedDict

from whenwhere.common.arrays import Floats, Ints, Records
from whenwhere.forecast.history import MEETING
from whenwhere.messages.outputs import iso
from whenwhere.places.local_time import hour_of_week, zone_of
from whenwhere.places.scheme import Places
from whenwhere.runtime.storage.store import Store
from whenwhere.web.queries.named_places import NamedPlace, named_places
from whenwhere.web.queries.person import recent_history

PLACES_LISTED = 5

# Chosen on the earlier half of a Gowalla sample; docs/api.md has the accuracy on the later half.
_HOUR_SPREAD_H = 3
_ANY_HOUR = 0.2
_SAME_DAY, _SAME_KIND_OF_DAY, _OTHER_DAY = 2.0, 1.0, 0.5
_FRESH_H = 6
_SATURDAY = 5


class LikelyPlace(NamedPlace):
    share: float
    """Of the votes of the person's check-ins. It ranks places, and is not a calibrated probability."""


class Whereabouts(TypedDict):
    """A person's most likely places at a time, alone or in company."""

    user_id: str
    time: str
    places: list[LikelyPlace]
    """Best first."""


def whereabouts(store: Store, places: Places, user: str, time_s: float) -> Whereabouts:
    keys, shares = rank_places(recent_history(store, user), time_s)
    rows = zip(named_places(store, places, keys[:PLACES_LISTED].tolist()), shares.round(4).tolist(), strict=False)
    return {
        "user_id": user,
        "time": iso(round(time_s)),
        "places": [{**place, "share": share} for place, share in rows],
    }


def rank_places(history: Records, time_s: float) -> tuple[Ints, Floats]:
    """Every place visited, best first, and its share of the votes."""
    visits = history[history["flags"] & MEETING == 0]
    places, indices = np.unique(visits["place"], return_inverse=True)
    votes = np.bincount(indices, _votes(visits, time_s))
    order = np.argsort(-votes, kind="stable")
    return places[order], votes[order] / votes.sum()


def _votes(visits: Records, time_s: float) -> Floats:
    zones = list(map(zone_of, visits["place"].tolist()))
    asked = {zone: hour_of_week(time_s, zone) for zone in set(zones)}
    day, hour = np.divmod([asked[zone] for zone in zones], 24)
    their_day, their_hour = np.divmod(list(map(hour_of_week, visits["time"].tolist(), zones, strict=True)), 24)
    hours_apart = (hour - their_hour + 12) % 24 - 12
    by_hour = _ANY_HOUR + np.exp(-0.5 * (hours_apart / _HOUR_SPREAD_H) ** 2)
    same_kind = (day >= _SATURDAY) == (their_day >= _SATURDAY)
    by_day = np.select([day == their_day, same_kind], [_SAME_DAY, _SAME_KIND_OF_DAY], _OTHER_DAY)
    age_h = np.abs(visits["time"].astype(float) - time_s) / 3600
    votes: Floats = by_hour * by_day / np.sqrt(age_h + _FRESH_H)
    return votes
