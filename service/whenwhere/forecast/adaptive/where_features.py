"""The features of a candidate place, and their weights."""

from math import log, sqrt

import numpy as np
from numba import njit
from numba.extending import register_jitable

from whenwhere.forecast.adaptive.coefficients import Coefficients, Floats, Weight
from whenwhere.forecast.adaptive.evidence import offset_km
from whenwhere.forecast.history import Records


class WhereWeights(Coefficients):
    """Counts fade with age and enter by their logarithm; shares enter by their square root."""

    weeks: Weight
    """Count of different weeks in which the person was there."""
    meetings: Weight
    """Count of their meetings, large ones counting less."""
    streak: Weight
    """Share of their last few meetings, without the root."""
    soon: Weight
    """Share of their check-ins at the coming hours of the day."""
    ahead: Weight
    """Share of their check-ins on the coming days of the week."""

    friends: Weight
    """Count of friends who have been there."""
    friend_visits: Weight
    """Count of friends' check-ins, by strength of tie."""
    friends_soon: Weight
    """The same at the coming hours of the day."""
    friends_next: Weight
    """Share of friends' moves on from the present place."""

    distance: Weight
    """Logarithm of the distance from the present place."""
    near_recent: Weight
    """How much of the person's last few days was within a walk of it."""
    near_friends: Weight
    """How much of their friends' last few hours was."""
    heat: Weight
    """Count of everyone's meetings there."""
    busy: Weight
    """There was a meeting there in the last hours."""
    festival: Weight
    """The same, when that is true of many places in the region."""

    here: Weight
    """It is the present place."""
    public: Weight
    """Several people have been there, so it is unlikely to be a home."""

    elsewhere: Weight
    """The score of "none of these"."""
    elsewhere_visits: Weight
    """Its change with the count of the person's check-ins."""
    elsewhere_meetings: Weight
    """With the count of their meetings."""
    elsewhere_friends: Weight
    """With the count of friends' check-ins."""
    elsewhere_heat: Weight
    """With the count of meetings in the region."""
    elsewhere_away: Weight
    """With the share of their check-ins that were far from here."""


FEATURES = WhereWeights.row()
_COLUMNS = len(WhereWeights.model_fields)
_WALK_KM = 0.5
_FAR_KM = 100


@njit(cache=True, error_model="numpy")
def features(tallies: Records) -> Floats:
    """A row for each tally, and a last one for "none of these"."""
    count = len(tallies)
    north_km, east_km = np.empty(count), np.empty(count)
    for i in range(count):
        north_km[i], east_km[i] = offset_km(tallies[0]["place"], tallies[i]["place"])
    near_recent = _nearness(tallies["recent"], north_km, east_km)
    near_friends = _nearness(tallies["friends_now"], north_km, east_km)
    meetings, soon, ahead = _total(tallies["meetings"]), _total(tallies["soon"]), _total(tallies["ahead"])
    moves, visits = _total(tallies["friends_next"]), _total(tallies["visits"])
    bustle = log(_total(tallies["busy"]) + 0.5)

    rows = np.zeros(count + 1, FEATURES)
    rest = rows[count]
    for i in range(count):
        row, tally, distance_km = rows[i], tallies[i], sqrt(north_km[i] ** 2 + east_km[i] ** 2)
        row["weeks"] = _count(tally["weeks"], 0.5)
        row["meetings"] = _count(tally["meetings"], 0.5)
        row["streak"] = tally["streak"]
        row["soon"] = sqrt(tally["soon"] / soon)
        row["ahead"] = sqrt(tally["ahead"] / ahead)
        row["friends"] = _count(tally["friends"], 0.5)
        row["friend_visits"] = _count(tally["friend_visits"], 0.1)
        row["friends_soon"] = _count(tally["friends_soon"], 0.1)
        row["friends_next"] = sqrt(tally["friends_next"] / moves)
        row["distance"] = log((distance_km + 0.3) / 3)
        row["near_recent"] = _count(near_recent[i], 0.03)
        row["near_friends"] = _count(near_friends[i], 0.03)
        row["heat"] = _count(tally["heat"], 0.5)
        row["busy"] = tally["busy"]
        row["festival"] = tally["busy"] * bustle
        row["here"] = i == 0
        row["public"] = tally["public"]
        rest["elsewhere_away"] += (distance_km > _FAR_KM) * tally["visits"] / visits
    rest["elsewhere"] = 1
    rest["elsewhere_visits"] = log(visits)
    rest["elsewhere_meetings"] = log(meetings)
    rest["elsewhere_friends"] = log(_total(tallies["friend_visits"]))
    rest["elsewhere_heat"] = log(_total(tallies["heat"]))
    return rows.view(np.float64).reshape(count + 1, _COLUMNS)


@register_jitable
def _total(counts: Floats) -> float:
    """With half an unseen event, so that one visit is not the whole of a share."""
    return float(counts.sum()) + 0.5


@register_jitable(error_model="numpy")
def _count(count: float, unit: float) -> float:
    return log(1 + count / unit) if count else 0.0


@register_jitable(error_model="numpy")
def _nearness(counts: Floats, north_km: Floats, east_km: Floats) -> Floats:
    """For each place, the share of `counts` around it. Ignoring small shares keeps the cost linear."""
    nearness, total = np.zeros(len(counts)), _total(counts)
    for source in range(len(counts)):
        share = counts[source] / total
        if share > 0.02:
            north, east = north_km[source], east_km[source]
            for i in range(len(counts)):
                squared_km2 = (north_km[i] - north) ** 2 + (east_km[i] - east) ** 2
                nearness[i] += share * _WALK_KM**2 / (_WALK_KM**2 + squared_km2)
    return nearness
