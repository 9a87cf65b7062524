"""A table by place for compiled code, by open addressing: a typed dictionary costs several times as much."""

import numpy as np

from whenwhere.common.arrays import Records
from whenwhere.common.compiling import helper

SLOT = np.dtype([("place", np.int64), ("row", np.int32)])
"""For a table that points into another, from 1."""
_GOLDEN_RATIO = 0x9E3779B97F4A7C15 - (1 << 64)


@helper
def table_size(places: int) -> int:
    size = 64
    while size < 2 * places:
        size *= 2
    return size


@helper
def row_of(place: int, table: Records) -> int:
    """Finds or takes a place's row among `table_size` rows, which have a field `place` and start as zeros."""
    mask = len(table) - 1
    row = (place * _GOLDEN_RATIO >> 40) & mask
    while table[row]["place"] and table[row]["place"] != place:
        row = (row + 1) & mask
    table[row]["place"] = place
    return row
