"""Kinds of array, and layouts of records that Python and compiled code share."""

from typing import Any, get_type_hints

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.int64]
type Flags = NDArray[np.bool_]
type Records = NDArray[np.void]


def stored_fields(record: type) -> list[tuple[str, Any]]:
    """For a dtype, the fields of a class that are annotated with one.

    >>> from typing import Annotated
    >>> class Visit:
    ...     user_id: str
    ...     time_s: Annotated[int, "<u4"]
    >>> stored_fields(Visit)
    [('time_s', '<u4')]
    """
    hints = get_type_hints(record, include_extras=True)
    return [(name, hint.__metadata__[0]) for name, hint in hints.items() if hasattr(hint, "__metadata__")]
