"""The `predictability` of a person, from the places of their check-ins."""

import math

import numpy as np
from numba.extending import register_jitable

from whenwhere.common.arrays import Floats, Ints
from whenwhere.common.compiling import kernel
from whenwhere.common.ragged import Ragged, part
from whenwhere.forecast.predictability.curve import AccuracyCurve
from whenwhere.forecast.predictability.entropy import fano_bound, real_entropy, uncorrelated_entropy
from whenwhere.forecast.predictability.labels import label
from whenwhere.forecast.predictability.markov import markov_accuracy
from whenwhere.messages.outputs import Predictability

MARKOV_VISITS = 3
CURVE_VISITS = 30
"""With fewer, the entropy estimate says too little for the accuracy curve."""


def measure(places: Ints, curve: AccuracyCurve) -> Predictability:
    """`places` are oldest first.

    >>> from whenwhere.forecast.predictability.curve import PUBLISHED
    >>> measure(np.array([7, 9] * 4), PUBLISHED)["real_entropy"]
    1.090909
    """
    return measure_all(Ragged(np.ascontiguousarray(places), np.array([0, len(places)])), curve)[0]


def measure_all(places: Ragged, curve: AccuracyCurve) -> list[Predictability]:
    _measure_all(places, rows := np.empty((len(places.bounds) - 1, 5)))
    return [
        _message(curve, visits, *row)
        for visits, row in zip(np.diff(places.bounds).tolist(), rows.tolist(), strict=True)
    ]


def _message(
    curve: AccuracyCurve, visits: int, random: float, uncorrelated: float, real: float, bound: float, accuracy: float
) -> Predictability:
    return {
        "visits": visits,
        "random_entropy": random,
        "uncorrelated_entropy": uncorrelated,
        "real_entropy": real,
        "fano_bound": bound,
        "markov_accuracy": accuracy if visits >= MARKOV_VISITS else None,
        "expected_accuracy": curve.expected(real) if visits >= CURVE_VISITS else None,
    }


@kernel(nogil=True)
def _measure_all(places: Ragged, rows: Floats) -> None:
    for i, row in enumerate(rows):
        row[0], row[1], row[2], row[3], row[4] = _measure(part(places, i))


@register_jitable
def _measure(places: Ints) -> tuple[float, float, float, float, float]:
    if not len(places):
        return 0.0, 0.0, 0.0, 1.0, 0.0
    visits = label(places)
    uncorrelated, distinct = uncorrelated_entropy(visits)
    real = real_entropy(visits)
    return (
        round(math.log2(distinct), 6),
        round(uncorrelated, 6),
        round(real, 6),
        round(fano_bound(real, distinct), 6),
        round(markov_accuracy(visits), 6) if len(visits) >= MARKOV_VISITS else 0.0,
    )
