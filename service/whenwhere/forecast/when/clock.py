"""A person's clock: how readily they meet in each local hour of the week.

It is the product of a weight for the hour and a weight for the day. Time on this clock runs fast when the
person tends to meet, and all but stops while they sleep.
"""

import numpy as np
from numba.extending import register_jitable

from whenwhere.common.arrays import Floats
from whenwhere.common.compiling import helper, kernel
from whenwhere.places.local_time import WEEK_H

DAY_STARTS_H = 4
"""A night out belongs to the day before."""
FIRST_WEEKEND_DAY = 5

# Each of these is the evidence at which a person's own pattern weighs as much as the population's.
HOUR_PRIOR_MEETINGS = 20.0
WEEKEND_PRIOR_DAYS = 3.0
WEEKDAY_PRIOR_DAYS = 6.0


@register_jitable
def day_number(hour: int) -> int:
    """Modulo 7 this is the weekday, from Monday."""
    return (hour - DAY_STARTS_H) // 24


@kernel
def personal_hours(usual: Floats, counts: Floats) -> Floats:
    """The population's weights of the 24 hours, drawn towards a person's own counts."""
    total, weights = usual.sum(), np.empty(24)
    for hour in range(24):
        # Smoothing both counts and expectation keeps the population's sharp peaks, such as lunch.
        own = _around(counts, hour) / (_around(usual, hour) / total)
        weights[hour] = usual[hour] * (own + HOUR_PRIOR_MEETINGS)
    _to_percentages(weights)
    return weights


@kernel
def personal_days(usual: Floats, counts: Floats) -> Floats:
    """Likewise for the 7 days: first the weekend against the working week, then each day by itself."""
    weights: Floats = usual * (counts.sum() / usual.sum())
    for first, last in ((0, FIRST_WEEKEND_DAY), (FIRST_WEEKEND_DAY, 7)):
        part = (counts[first:last].sum() + WEEKEND_PRIOR_DAYS) / (weights[first:last].sum() + WEEKEND_PRIOR_DAYS)
        for day in range(first, last):
            expected = weights[day] * part
            weights[day] = expected * (counts[day] + WEEKDAY_PRIOR_DAYS) / (expected + WEEKDAY_PRIOR_DAYS)
    _to_percentages(weights)
    return weights


@helper
def _around(by_hour: Floats, hour: int) -> float:
    return float(0.5 * by_hour[hour] + 0.25 * (by_hour[hour - 1] + by_hour[(hour + 1) % 24]))


@helper
def _to_percentages(weights: Floats) -> None:
    """Whole percentages of the mean, which are short in JSON; never zero, so the clock never quite stops."""
    scale = 100 * len(weights) / weights.sum()
    for i in range(len(weights)):
        weights[i] = max(np.rint(weights[i] * scale), 1.0)


@kernel
def week_clock(hours: Floats, days: Floats) -> Floats:
    """The clock's reading at each of the 169 hour marks of a week. A whole week takes 168 hours on it too."""
    clock = np.zeros(WEEK_H + 1)
    for hour in range(WEEK_H):
        clock[hour + 1] = clock[hour] + hours[hour % 24] * days[day_number(hour) % 7]
    scale = WEEK_H / clock[WEEK_H]
    for hour in range(WEEK_H + 1):
        clock[hour] *= scale
    return clock


@kernel
def reading(clock: Floats, time_h: float) -> float:
    """What the clock shows at a `local_h`."""
    whole = int(np.floor(time_h))
    hour = whole % WEEK_H
    return float(whole - hour + clock[hour] + (time_h - whole) * (clock[hour + 1] - clock[hour]))


@helper
def time_of(clock: Floats, shown: float) -> float:
    """The inverse of `reading`."""
    rest, hour = shown % WEEK_H, 0
    while hour < WEEK_H - 1 and clock[hour + 1] <= rest:
        hour += 1
    return float(shown - rest + hour + (rest - clock[hour]) / (clock[hour + 1] - clock[hour]))
