"""The features of a candidate place, and their weights."""

from math import log, sqrt
from typing import Annotated

import numpy as np
from numba.extending import register_jitable
from numpy.typing import NDArray

from whenwhere.common.arrays import Floats, Records
from whenwhere.common.compiling import FAST, INLINED, helper
from whenwhere.forecast.coefficients import Coefficients, Weight
from whenwhere.places.hotspots import FAME_A_DOUBLING
from whenwhere.places.keys import CITY_KM, map_around, offset_km

_Own = Annotated[Weight, "habit"]
_OfFriends = Annotated[Weight, "friends"]
_Nearby = Annotated[Weight, "nearby"]
"""A feature of one of these kinds counts towards that `reason`."""


class PlaceWeights(Coefficients):
    """Counts fade with age and enter by their logarithm; shares enter by their square root.

    None grows with the size of the population, or weights from a sparse one would fail on a dense one.
    """

    weeks: _Own = 0
    """Count of different weeks in which the person was there."""
    meetings: _Own = 0
    """Count of their meetings, large ones counting less."""
    streak: _Own = 0
    """Share of their last dozen meetings or so, without the root."""
    soon: _Own = 0
    """Share of their check-ins at the coming hours of the day."""
    weekend: _Own = 0
    """Count of their meetings, as far as the next is likely to fall on a weekend."""

    weekly: _Own = 0
    """Count of their check-ins at that time of the week."""
    together: _Own = 0
    """Count of their meetings with their likely companions."""
    visited: _Own = 0
    today: _Own = 0
    """How lately before the meeting they will last have been there."""
    own_next: _Own = 0
    """Count of their moves on from the present place."""
    friend_weeks: _OfFriends = 0
    """Count of different weeks in which friends were there, by strength of tie."""
    friends_next: _OfFriends = 0
    """Share of friends' moves on from the present place."""

    friends_soon: _OfFriends = 0
    """Count of friends' check-ins at the coming hours of the day."""
    friends_last: _OfFriends = 0
    """The same for the last day."""
    distance: _Nearby = 0
    """Logarithm of the distance from the present place."""
    distance_now: _Nearby = 0
    """The same, as far as the person will only just have been at the present place."""
    near_company: _Nearby = 0
    """How much of their likely companions' last days was within a walk."""
    near_recent: _Nearby = 0
    """How much of the person's last few days was within a walk of it."""
    district: _Nearby = 0
    """How much of them was within a few kilometres."""
    near_friends: _Nearby = 0
    """How much of their friends' last few hours was within a walk."""
    heat: _Nearby = 0
    """Logarithm of its share of the region's meetings."""
    festival: _Nearby = 0
    """There was a meeting there in the last hours, and the person has been among crowds."""

    fame: _Nearby = 0
    """Logarithm of everyone's check-ins there, beside those of the best-known candidate."""
    far: Weight = 0
    """It is in another city."""
    new_fame: Weight = 0
    """Fame, as far as the place is new to the person."""
    here: Weight = 0
    """It is the present place."""
    public: Weight = 0
    """Several people have been there, so it is unlikely to be a home."""
    popular: Weight = 0
    """Count of check-ins, theirs and their friends' together."""
    popular_seasoned: Weight = 0
    """Its change with the count of the person's meetings."""
    weekend_place: Weight = 0
    """How far Saturdays and Sundays have more than their two sevenths of those check-ins."""

    elsewhere: Weight = 0
    """The score of "none of these"."""
    elsewhere_heat: Weight = 0
    """Its change with the region being new to the service."""
    elsewhere_seasoned: Weight = 0
    """Its change with the count of their meetings."""
    elsewhere_now: Weight = 0
    """Its change with how lately they were seen."""
    elsewhere_known: Weight = 0
    """Its change with the count of the person's check-ins."""


type _Singles = NDArray[np.float32]

FEATURES = PlaceWeights.row()
_COLUMNS = len(PlaceWeights.model_fields)
_WALK_KM = 0.5
_DISTRICT_KM = 3.0
_FEW_MEETINGS = 10
_FEW_VISITS = 6
_FAME_RANGE = 7 * FAME_A_DOUBLING
_WEEKEND_START_H, _WEEKEND_END_H = 4 * 24 + 17, 7 * 24
_TYPICAL_GAP_H = 24


@register_jitable(**FAST)
def features(tallies: Records, weekend: float) -> Floats:
    """A row for each tally, and a last one for "none of these". `weekend` is the chance that the meeting is on one."""
    count = len(tallies)
    north_km, east_km = np.empty(count, np.float32), np.empty(count, np.float32)
    around = map_around(tallies[0]["place"])
    for i in range(count):
        north_km[i], east_km[i] = offset_km(around, tallies[i]["place"])
    near_recent = _nearness(tallies["recent"], north_km, east_km, _WALK_KM)
    district = _nearness(tallies["recent"], north_km, east_km, _DISTRICT_KM)
    near_friends = _nearness(tallies["friends_now"], north_km, east_km, _WALK_KM)
    near_company = _nearness(tallies["friends_last"] * 10, north_km, east_km, _WALK_KM)
    meetings, soon = _total(tallies["meetings"]), _total(tallies["soon"])
    moves, best_fame = _total(tallies["friends_next"]), max(tallies["fame"].max(), _FAME_RANGE)
    crowds, seasoned = log(_total(tallies["crowds"]) + 0.5), log(meetings / 5)
    heat = _total(tallies["heat"]) + _FEW_MEETINGS

    rows = np.zeros(count + 1, FEATURES)
    for i in range(count):
        row, tally, distance_km = rows[i], tallies[i], sqrt(north_km[i] ** 2 + east_km[i] ** 2)
        visits = tally["visits"] + tally["friend_visits"]
        row["weeks"] = _count(tally["weeks"], 0.5)
        row["meetings"] = _count(tally["meetings"], 2)
        row["streak"] = tally["streak"]
        row["soon"] = sqrt(tally["soon"] / soon)
        row["weekend"] = row["meetings"] * weekend
        row["friend_weeks"] = _count(tally["friend_weeks"], 0.1)
        row["friends_next"] = sqrt(tally["friends_next"] / moves)
        row["distance"] = log(np.float32(distance_km / 3 + 0.03))
        row["distance_now"], row["near_company"] = row["distance"] * tallies[0]["today"], _count(near_company[i], 0.03)
        row["near_recent"] = _count(near_recent[i], 0.03)
        row["district"] = _count(district[i], 0.03)
        row["near_friends"] = _count(near_friends[i], 0.03)
        row["heat"] = _count(tally["heat"] / heat, 0.02)
        row["festival"] = tally["busy"] * crowds
        row["weekly"], row["together"] = _count(tally["weekly"], 0.5), _count(tally["together"], 0.3)
        row["visited"], row["today"], row["own_next"] = tally["weeks"] > 0, tally["today"], _count(tally["own_next"], 1)
        row["friends_soon"], row["friends_last"] = (
            _count(tally["friends_soon"], 0.1),
            _count(tally["friends_last"], 0.05),
        )
        row["fame"] = max(tally["fame"] - best_fame + _FAME_RANGE, 0) / (2 * FAME_A_DOUBLING)
        row["far"], row["new_fame"] = distance_km > CITY_KM, row["fame"] * (1 - row["visited"])
        row["here"] = i == 0
        row["public"] = tally["public"]
        row["popular"] = _count(visits, 1)
        row["popular_seasoned"] = row["popular"] * seasoned
        row["weekend_place"] = (tally["weekend_visits"] - visits * 2 / 7) / (visits + _FEW_VISITS)
    rows[count]["elsewhere"] = 1
    rows[count]["elsewhere_heat"] = _FEW_MEETINGS / heat
    rows[count]["elsewhere_seasoned"], rows[count]["elsewhere_now"] = seasoned, tallies[0]["today"]
    rows[count]["elsewhere_known"] = log(_total(tallies["visits"]) / 30)
    return rows.view(np.float64).reshape(count + 1, _COLUMNS)


@helper
def weekend_chance(hour_of_week: int, is_known: bool) -> float:
    """That a meeting falls between Friday evening and Monday: one at that hour, or roughly the next after it."""
    if is_known:
        return 1.0 if hour_of_week >= _WEEKEND_START_H else 0.0
    start_h, end_h = max(_WEEKEND_START_H - hour_of_week, 0), _WEEKEND_END_H - hour_of_week
    return end_h / (end_h + _TYPICAL_GAP_H) - start_h / (start_h + _TYPICAL_GAP_H)


@register_jitable(**INLINED)
def _total(counts: Floats) -> float:
    """With half an unseen event, so that one visit is not the whole of a share."""
    total = 0.5
    for count in counts:
        total += count
    return total


@register_jitable(**INLINED)
def _count(count: float, unit: float) -> float:
    return log(np.float32(1 + count / unit)) if count else 0.0


@register_jitable(**FAST)
def _nearness(counts: Floats, north_km: _Singles, east_km: _Singles, reach_km: float) -> _Singles:
    """For each place, the share of `counts` around it. Ignoring small shares keeps the cost linear."""
    nearness, total = np.zeros(len(counts), np.float32), _total(counts)
    reach_km2 = np.float32(reach_km**2)
    for source in range(len(counts)):
        if counts[source] > 0.02 * total:
            north, east, share = north_km[source], east_km[source], np.float32(counts[source] / total)
            for i in range(len(counts)):
                up, across = north_km[i] - north, east_km[i] - east
                nearness[i] += share * reach_km2 / (reach_km2 + up * up + across * across)
    return nearness
