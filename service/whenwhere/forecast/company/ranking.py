"""With whom a person will meet: a logistic regression for each of their closest companions, and their routines."""

from collections.abc import Iterable
from math import hypot, log

import numpy as np

from whenwhere.common.arrays import Floats, Ints, Records
from whenwhere.common.compiling import FAST, kernel
from whenwhere.forecast.coefficients import Coefficients, Weight, logistic
from whenwhere.forecast.company.ties import MEETINGS_REMEMBERED, Tie, strength
from whenwhere.forecast.evidence import HOUR_S, Friends, age_of, fade
from whenwhere.forecast.history import MEETING
from whenwhere.forecast.model import Situation
from whenwhere.forecast.routines import Routines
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
_COLUMNS = len(CompanyWeights.model_fields)


def company_features(situation: Situation, friends: Friends, meetings: float = 0.0) -> Floats:
    """A row for each chosen friend."""
    rows: Floats = _features(
        *friends, situation.place, int(situation.at), situation.size, situation.friend_count, meetings
    )
    return rows


def shares_with(ties: Iterable[Tie], routines: Routines, seq: int) -> Floats:
    """For each friend and routine, the share of its last meetings at which the friend was."""
    shared = np.array([tie.shared_by(seq) for tie in ties], np.int64)
    shares: Floats = _shares(shared, routines.labels[:MEETINGS_REMEMBERED], len(routines.found))
    return shares


@kernel
def _shares(shared: Ints, labels: Ints, routines: int) -> Floats:
    shares, totals = np.zeros((len(shared), routines)), np.full(routines, 1e-9)
    for back, label in enumerate(labels):
        if label >= 0:
            weight = 0.9**back
            totals[label] += weight
            for friend in range(len(shared)):
                shares[friend, label] += weight * (shared[friend] >> back & 1)
    for row in shares:
        for label in range(routines):
            row[label] /= totals[label]
    return shares


def likely_company(
    situation: Situation, scores: Floats, usual: Floats, certain: str | None = None, all_friends: bool = False
) -> list[tuple[str, float]]:
    """Likeliest first, and only those already met unless `all_friends`. `usual` is each routine's share."""
    companions, rest = situation.companions, 1 - usual.sum() if len(usual) else 1.0
    chances = {
        friend: rest * logistic(score)
        for friend, score in zip(situation.friends, scores.tolist(), strict=True)
        if all_friends or friend in companions
    }
    if rest < 0.99:
        by_routine = shares_with(companions.values(), situation.routines, situation.seq) @ usual
        for friend, chance in zip(companions, by_routine.tolist(), strict=True):
            chances[friend] = chances.get(friend, 0) + chance
    if certain is not None:
        chances[certain] = 1.0
    return sorted(chances.items(), key=lambda item: (-item[1], item[0]))[:LISTED]


@kernel(**FAST)
def _features(records: Records, ties: Records, here: int, at: int, size: int, friends: int, meetings: float) -> Floats:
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
        if end > start and here != NOWHERE:
            north_km, east_km = offset_km(around, records[end - 1]["place"])
            row["distance"] = log(1 + hypot(north_km, east_km) / 10)
        row["constant"], row["chances"] = 1, log(1 + meetings)
        row["strength"] = log(strength(tie["standing"], seq) + 0.1)
        row["share"] = strength(tie["standing"], seq) / total
        row["activity"], row["stranger"] = log(activity), tie["last_seq"] == 0
        row["lately"] = (1 - row["stranger"]) / (1 + seq - tie["last_seq"])
        row["crowd"] = row["lately"] * log(size / 2)
        row["rivals"], row["newcomer"] = row["stranger"] * log(max(friends, 1)), row["stranger"] * 0.5 / total
        start = end
    return rows.view(np.float64).reshape(len(ties), _COLUMNS)
