"""Entropies of a sequence of visits in bits, and the accuracy that they allow.

Song, Qu, Blumm and Barabási, "Limits of Predictability in Human Mobility", Science 327, 2010.
"""

import math

import numpy as np

from whenwhere.common.compiling import kernel
from whenwhere.forecast.predictability.labels import Labels
from whenwhere.forecast.predictability.suffix_tree import suffix_tree


@kernel
def uncorrelated_entropy(visits: Labels) -> tuple[float, int]:
    """−Σp·log₂p over places, and the number of places."""
    counts = np.zeros(len(visits), np.uint32)
    for place in visits:
        counts[place] += 1
    places_visited = np.zeros(counts.max() + 1, np.uint32)
    for count in counts:
        places_visited[count] += 1
    entropy = 0.0
    for times in range(1, len(places_visited)):
        if places_visited[times]:
            entropy += places_visited[times] * times * math.log2(len(visits) / times)
    return entropy / len(visits), len(visits) - places_visited[0]


@kernel
def real_entropy(visits: Labels) -> float:
    """The Lempel-Ziv estimate n·log₂n / ΣΛᵢ. Λᵢ − 1 is the longest run from i that also fits before i."""
    parent, depth = suffix_tree(visits)
    total = np.int64(len(visits))
    for i in range(len(visits)):
        start, length = parent[i], np.int64(depth[i])
        longest = min(length, i - np.int64(start))
        # A match that runs into i counts only up to i, and a shorter one further back may then be better.
        while length > longest:
            start, length = parent[start], np.int64(depth[start])
            longest = max(longest, min(length, i - np.int64(start)))
        total += longest
    return float(len(visits) * math.log2(len(visits)) / total)


@kernel
def fano_bound(entropy: float, places: int) -> float:
    """The best accuracy Π that any predictor can reach: S = H(Π) + (1 − Π)·log₂(N − 1).

    >>> round(fano_bound(0.5, 2), 3)
    0.89
    """
    if places == 1 or entropy <= 0:
        return 1.0
    if entropy >= math.log2(places) - 1e-12:
        return 1 / places
    # The right side is concave in the miss rate, so Newton's steps from below never overshoot.
    miss, others = 1e-12, math.log2(places - 1)
    while True:
        log_hit = math.log2(1 - miss)
        slope = others + log_hit - math.log2(miss)
        step = (entropy + log_hit) / slope - miss
        if step < 1e-9:
            return 1 - miss
        miss += step
