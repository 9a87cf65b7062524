"""With whom a person will meet: a logistic regression for each of their closest companions, and their routines."""

from math import hypot, log

import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Floats
from whenwhere.common.compiling import FAST, kernel
from whenwhere.common.ragged import part
from whenwhere.forecast.cases import Cases
from whenwhere.forecast.coefficients import Coefficients, Weight, logistic
from whenwhere.forecast.company.ties import MEETINGS_REMEMBERED, shifted, strength
from whenwhere.forecast.evidence import HOUR_S, Friends, age_of, fade
from whenwhere.forecast.history import MEETING
from whenwhere.forecast.kalman import predict
from whenwhere.places.keys import NOWHERE, map_around, offset_km

LISTED = 5
_LATEST_RECORDS = 16


class CompanyWeights(Coefficients):
    constant: Weight = 0
    strength: Weight = 0
    """Logarithm of the tie's strength."""
    share: Weight = 0
    """Its share of all the person's ties."""
    lately: Weight = 0
    """One if the friend was at the last meeting, falling with each meeting since they were."""
    crowd: Weight = 0
    """The same, times the logarithm of that meeting's size."""
    distance: Weight = 0
    """Logarithm of the distance to their latest check-in."""
    activity: Weight = 0
    """Logarithm of their check-ins in the last hours."""
    stranger: Weight = 0
    """They have not met."""
    rivals: Weight = 0
    """The same, times the logarithm of the number of friends."""
    newcomer: Weight = 0
    """The same, as far as the person has met nobody."""
    chances: Weight = 0
    """Logarithm of one plus the meetings to expect in the window that is asked about."""


FEATURES = CompanyWeights.row()
COLUMNS = len(CompanyWeights.model_fields)


@kernel
def share_with(shared: int, labels: NDArray[np.int8], routine: int) -> float:
    """The share of a routine's last meetings at which a friend was, by the bits of their tie."""
    share, total, weight = 0.0, 1e-9, 1.0
    for back, label in enumerate(labels[:MEETINGS_REMEMBERED]):
        if label == routine:
            share, total = share + weight * (shared >> back & 1), total + weight
        weight *= 0.9
    return share / total


@kernel
def company_chances(
    cases: Cases, number: int, friends: Friends, rows: Floats, weights: Floats, usual: Floats, strangers_too: bool
) -> Floats:
    """For each friend of the situation, or zero if they are not to be listed. `usual` is each routine's share."""
    ties, labels, rest = part(cases.ties, number), part(cases.labels, number), 1 - usual.sum()
    chances = np.zeros(len(ties))
    for friend, tie in enumerate(friends.ties):
        if strangers_too or tie["last_seq"]:
            chances[tie["number"]] = rest * logistic(predict(rows[friend], weights))
    for friend, tie in enumerate(ties):
        shared = shifted(tie["shared"], tie["last_seq"], cases.rows[number]["seq"])
        for routine, share in enumerate(usual):
            if share and shared and rest < 0.99:
                chances[friend] += share * share_with(shared, labels, routine)
        if tie["is_named"]:
            chances[friend] = 1
    return chances


def likeliest(friends: list[str], chances: list[float]) -> list[tuple[str, float]]:
    ranked = sorted([(-chance, friend) for friend, chance in zip(friends, chances, strict=True) if chance > 0])
    return [(friend, -chance) for chance, friend in ranked[:LISTED]]


@kernel(**FAST)
def company_features(cases: Cases, number: int, friends: Friends, meetings: float) -> Floats:
    """A row for each chosen friend."""
    case, (records, ties) = cases.rows[number], friends
    rows, seq, total, here, at = np.zeros(len(ties), FEATURES), 0.0, 0.5, case["place"], int(case["at"])
    around = map_around(here)
    for tie in ties:
        seq = max(seq, tie["last_seq"])
    for tie in ties:
        total += strength(tie["standing"], seq)
    for friend, tie in enumerate(ties):
        row, start, end, activity = rows[friend], tie["start"], tie["end"], 0.3
        for record in records[max(start, end - _LATEST_RECORDS) : end]:
            if not record["flags"] & MEETING:
                activity += fade(age_of(record, at), 10 * HOUR_S)
        if end > start and here != NOWHERE:
            north_km, east_km = offset_km(around, records[end - 1]["place"])
            row["distance"] = log(1 + hypot(north_km, east_km) / 10)
        row["constant"], row["chances"] = 1, log(1 + meetings)
        row["strength"] = log(strength(tie["standing"], seq) + 0.1)
        row["share"] = strength(tie["standing"], seq) / total
        row["activity"], row["stranger"] = log(activity), tie["last_seq"] == 0
        row["lately"] = (1 - row["stranger"]) / (1 + seq - tie["last_seq"])
        row["crowd"] = row["lately"] * log(case["size"] / 2)
        row["rivals"], row["newcomer"] = (
            row["stranger"] * log(max(case["friend_count"], 1)),
            row["stranger"] * 0.5 / total,
        )
    return rows.view(np.float64).reshape(len(ties), COLUMNS)
