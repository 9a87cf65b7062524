"""What phones make of where their people are: drift, poor fixes, strays, silences and late uploads."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.signal import lfilter

from whenwhere.common.arrays import Floats
from whenwhere.messages.inputs import CheckIn
from whenwhere.offline.simulation.cities import scatter
from whenwhere.offline.simulation.itineraries import Halt

_DAY_S = 86_400
_DRIFT_S = 600


class Handset(NamedTuple):
    every_s: float = 300
    """Give or take a tenth."""
    error_m: float = 20
    """Along each axis. Half of its variance is a drift that lasts some minutes."""
    poor: float = 0.03
    """The share of fixes that are hundreds of metres out, and say so."""
    stray: float = 0.005
    """The share that are as far out and do not."""
    silences_a_day: float = 0.5
    """Each lasts from twenty minutes to three hours."""
    late: float = 0.05
    """The share of days that are uploaded only 2 to 24 hours after their end."""


def uploads(itineraries: list[list[Halt]], handset: Handset, seed: int = 0) -> Iterator[CheckIn]:
    """Everyone's fixes in the order in which they arrive. They have an accuracy, and no kind."""
    rng = np.random.default_rng([seed, 3])
    rows = np.concatenate([_fixes(rng, person, halts, handset) for person, halts in enumerate(itineraries)])
    for chunk in np.array_split(rows[np.lexsort((rows[:, 1], rows[:, 0]))], len(rows) // 100_000 + 1):
        for _, time, person, lat, lon, accuracy_m in chunk.tolist():
            yield CheckIn(time, str(int(person)), lat, lon, accuracy_m=accuracy_m)


def _fixes(rng: np.random.Generator, person: int, halts: list[Halt], handset: Handset) -> Floats:
    """Rows of arrival, time, person, lat, lon and accuracy."""
    table, start, end = np.array(halts), halts[0].arrival, halts[-1].departure
    steps = handset.every_s * rng.uniform(0.9, 1.1, int((end - start) / handset.every_s * 1.1) + 1)
    times = (start + steps.cumsum() - rng.uniform(0, steps[0])).round()
    times = times[times < end]
    for silent in rng.uniform(start, end, rng.poisson(handset.silences_a_day * (end - start) / _DAY_S)):
        times = times[(times < silent) | (times > silent + rng.uniform(1200, 3 * 3600))]
    true = np.column_stack([np.interp(times, table[:, :2].ravel(), table[:, axis].repeat(2)) for axis in (2, 3)])
    kept, part_m = np.exp(-handset.every_s / _DRIFT_S), handset.error_m / np.sqrt(2)
    drift = lfilter([np.sqrt(1 - kept**2)], [1, -kept], scatter(rng, true, part_m) - true, axis=0)
    luck, far_m = rng.random(len(times)), rng.uniform(200, 1500, len(times))
    spread_m = np.where(luck < handset.poor + handset.stray, far_m, part_m)
    accuracy_m = np.where(luck < handset.poor, 1.5 * far_m, 1.5 * handset.error_m).round()
    days = ((times - start) // _DAY_S).astype(int)
    sent = start + _DAY_S * np.arange(1, days.max(initial=0) + 2)
    sent = np.where(rng.random(len(sent)) < handset.late, sent + 3600 * rng.uniform(2, 24, len(sent)), 0)
    positions = scatter(rng, true + drift, spread_m[:, None]).round(6)
    return np.column_stack([np.maximum(times, sent[days]), times, np.full(len(times), person), positions, accuracy_m])
