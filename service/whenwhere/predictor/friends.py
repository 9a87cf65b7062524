"""Which of a person's friends a model reads."""

from collections.abc import Callable, Mapping

import numpy as np

from whenwhere.common.arrays import Floats, Records
from whenwhere.common.compiling import kernel
from whenwhere.forecast.company.ties import Companions, closest
from whenwhere.forecast.evidence import DAY_S, age_of
from whenwhere.forecast.history import RECORD
from whenwhere.places.keys import map_around, offset_km

LOOKED_AT = 128
"""Of the friends not yet met. Of more, an even sample."""


def looked_at(friends: list[str], companions: Companions, count: int | None) -> list[str]:
    """The strongest ties and then, if those are fewer than `count`, the friends to choose the rest from."""
    if count is None:
        return friends
    chosen = closest(companions, count)
    others = [friend for friend in friends if friend not in companions] if len(chosen) < count else []
    return chosen + others[:: len(others) // (LOOKED_AT + 1) + 1]


def chosen_tails(
    friends: list[str],
    companions: Companions,
    count: int | None,
    tails: Callable[[list[str]], Mapping[str, bytearray]],
    place: int,
    at: float,
) -> Mapping[str, bytearray]:
    """Of those not yet met, the ones who were last seen nearest and latest."""
    found = tails(looked_at(friends, companions, count))
    if count is None or len(found) <= count:
        return found
    others = list(found)[len(companions) :]
    latest = b"".join([found[friend][-RECORD.itemsize :] or bytes(RECORD.itemsize) for friend in others])
    order = _remoteness(np.frombuffer(latest, RECORD), place, int(at)).argsort(kind="stable")
    left_out = {others[i] for i in order[count - len(companions) :].tolist()}
    return {friend: tail for friend, tail in found.items() if friend not in left_out}


@kernel
def _remoteness(latest: Records, here: int, at: int) -> Floats:
    remoteness, around = np.empty(len(latest)), map_around(here)
    for i, record in enumerate(latest):
        remoteness[i] = (1 + age_of(record, at) / DAY_S) * (10 + np.hypot(*offset_km(around, record["place"])))
    return remoteness
