"""With whom a person will next meet: a logistic regression for each of their closest companions."""

from math import exp, hypot, log

import numpy as np

from whenwhere.common.arrays import Floats, Records
from whenwhere.common.compiling import FAST, kernel
from whenwhere.forecast.coefficients import Coefficients, Weight
from whenwhere.forecast.company.ties import strength
from whenwhere.forecast.evidence import (
    HOUR_S,
    Friends,
    age_of,
    fade,
    map_around,
    offset_km,
)
from whenwhere.forecast.history import MEETING
from whenwhere.forecast.model import Situation

LISTED = 5
_LATEST_RECORDS = 16


class CompanyWeights(Coefficients):
    constant: Weight = 0
    strength: Weight = 0
    """Logarithm of the tie's strength."""
    share: Weight = 0
    """Its share of all the person's ties."""
    lately: Weight = 0
    """One if the friend is present, falling with each meeting since they were."""
    crowd: Weight = 0
    """The same, times the logarithm of the present meeting's size."""
    distance: Weight = 0
    """Logarithm of the distance to their latest check-in."""
    activity: Weight = 0
    """Logarithm of their check-ins in the last hours."""


FEATURES = CompanyWeights.row()
_COLUMNS = len(CompanyWeights.model_fields)


def company_features(situation: Situation, friends: Friends) -> Floats:
    """A row for each chosen friend."""
    rows: Floats = _features(*friends, situation.place, int(situation.at), situation.size)
    return rows


def likely_company(situation: Situation, friends: Friends, weights: Floats) -> list[tuple[str, float]]:
    """Only friends whom the person has met, likeliest first."""
    scores = company_features(situation, friends).dot(weights).tolist()
    ranked = sorted(zip(scores, situation.friends, strict=True), reverse=True)
    known = [(score, friend) for score, friend in ranked if friend in situation.companions]
    return [(friend, 1 / (1 + exp(min(-score, 700)))) for score, friend in known[:LISTED]]


@kernel(**FAST)
def _features(records: Records, ties: Records, here: int, at: int, size: int) -> Floats:
    rows, seq, total, start = np.zeros(len(ties), FEATURES), 0.0, 0.5, 0
    around = map_around(here)
    for tie in ties:
        seq = max(seq, tie["last_seq"])
    for tie in ties:
        total += strength(tie["standing"], seq)
    for friend, tie in enumerate(ties):
        row, end, activity = rows[friend], tie["end"], 0.3
        for record in records[max(start, end - _LATEST_RECORDS) : end]:
            if not record["flags"] & MEETING:
                activity += fade(age_of(record, at), 10 * HOUR_S)
        if end > start:
            north_km, east_km = offset_km(around, records[end - 1]["place"])
            row["distance"] = log(1 + hypot(north_km, east_km) / 10)
        row["constant"] = 1
        row["strength"] = log(strength(tie["standing"], seq) + 0.1)
        row["share"] = strength(tie["standing"], seq) / total
        row["lately"] = 1 / (1 + seq - tie["last_seq"])
        row["crowd"] = row["lately"] * log(size / 2)
        row["activity"] = log(activity)
        start = end
    return rows.view(np.float64).reshape(len(ties), _COLUMNS)
