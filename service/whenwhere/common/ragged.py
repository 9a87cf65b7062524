"""Arrays of different lengths, end to end, so that one call to compiled code can work through them all."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable
from numpy.typing import DTypeLike, NDArray

from whenwhere.common.arrays import Ints


class Ragged(NamedTuple):
    items: NDArray[Any]
    bounds: Ints
    """Where each part starts, and where the last ends."""

    @classmethod
    def of(cls, parts: Sequence[NDArray[Any]], dtype: DTypeLike) -> Ragged:
        """
        >>> part(Ragged.of([np.arange(2), np.arange(3)], np.int64), 1)
        array([0, 1, 2])
        """
        # `np.concatenate` takes microseconds to compare each part's fields with the next one's.
        return cls(np.frombuffer(bytearray().join([one.tobytes() for one in parts]), dtype), bounds_of(parts))


def bounds_of(parts: Sequence[Any]) -> Ints:
    return np.fromiter(accumulate(map(len, parts), initial=0), np.int64, len(parts) + 1)


@register_jitable(forceinline=True)
def part(ragged: Ragged, number: int) -> NDArray[Any]:
    return ragged.items[ragged.bounds[number] : ragged.bounds[number + 1]]
