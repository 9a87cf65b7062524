"""The highest few of many scores."""

import numpy as np

from whenwhere.common.arrays import Floats, Ints
from whenwhere.common.compiling import kernel


@kernel
def best_of(scores: Floats, top: int) -> Ints:
    """Their indices. By insertion, which beats a sort here both in running and in compiling. Ties keep their order."""
    best = np.empty(min(top, len(scores)) + 1, np.int64)
    for i in range(len(scores)):
        position = min(i, len(best) - 1)
        while position and scores[best[position - 1]] < scores[i]:
            best[position] = best[position - 1]
            position -= 1
        best[position] = i
    return best[:-1]
