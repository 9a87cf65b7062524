"""How often an order-2 Markov chain names a person's next place."""

import numpy as np

from whenwhere.common.compiling import kernel
from whenwhere.forecast.predictability.labels import Labels, lengthen


@kernel
def markov_accuracy(visits: Labels) -> float:
    """Predict each visit from the third on, then learn it. Needs three visits.

    After a new pair of places the chain backs off to order 1, and after a new place to the most visited one.
    Ties go to the most recent.
    """
    n = len(visits)
    pairs = lengthen(visits, visits, 1)
    triples = lengthen(pairs, visits, 2)
    # A favourite is its count above its last position, so a plain maximum also breaks the ties.
    after_pair, after_place, overall = np.zeros(n, np.uint64), np.zeros(n, np.uint64), np.uint64(0)
    counts = np.zeros((n, 3), np.uint32)
    hits = 0
    for i in range(n):
        if i >= 2:
            pair = pairs[i - 2]
            favourite = after_pair[pair] or after_place[visits[i - 1]] or overall
            hits += visits[np.uint32(favourite)] == visits[i]
            after_pair[pair] = max(after_pair[pair], _count(counts, triples[i - 2], 2, i))
        if i >= 1:
            place = visits[i - 1]
            after_place[place] = max(after_place[place], _count(counts, pairs[i - 1], 1, i))
        overall = max(overall, _count(counts, visits[i], 0, i))
    return hits / (n - 2)


@kernel(inline="always")
def _count(counts: Labels, run: int, order: int, position: int) -> np.uint64:
    counts[run, order] += 1
    return np.uint64(counts[run, order]) << np.uint64(32) | np.uint64(position)
