"""What the rankings of places and of companions both read: friends' records, and how evidence fades."""

from math import sqrt
from typing import NamedTuple

import numpy as np
from numba.extending import register_jitable

from whenwhere.common.arrays import Records
from whenwhere.common.compiling import INLINED

HOUR_S = 3600
DAY_S = 24 * HOUR_S
WEEK_S = 7 * DAY_S
TIE = np.dtype(
    [(name, "i8") for name in ("number", "start", "end", "shared")]
    + [("standing", "f8"), ("last_seq", "f8"), ("is_named", "?")]
)
"""A friend's number among the situation's, where their records lie, the person's `Tie` with them, and whether the
question is about them."""


class Friends(NamedTuple):
    records: Records
    """The chosen friends' records, one friend after another."""
    ties: Records
    """With `shared` as of the person's latest meeting."""


@register_jitable(**INLINED)
def fade(age_s: float, half_life_s: float) -> float:
    """Falls from one to a half in `half_life_s`. It costs less than an exponential and forgets more slowly.

    >>> [round(fade(age_s, 10), 2) for age_s in (0, 10, 100)]
    [1.0, 0.5, 0.04]
    """
    scale_s = half_life_s / (sqrt(2) - 1)
    root = scale_s / (scale_s + age_s)
    return root * root


@register_jitable(**INLINED)
def age_of(record: np.void, at: int) -> int:
    """Seconds. Zero for a record from after `at`, which a late check-in or a faster worker can bring."""
    return max(at - int(np.int64(record["time"])), 0)
