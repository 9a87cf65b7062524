"""Rows from any format, in one shape."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple, TypeAlias

from whenwhere.errors import UserError
from whenwhere.files.columns import Columns, Layout, match
from whenwhere.messages.inputs import InvalidMessage

Cells: TypeAlias = tuple[Any, ...]
"""A value for each of a layout's fields; "" where there is none."""

Row: TypeAlias = tuple[int, Cells | InvalidMessage, bool, object]
"""(line, cells or why there are none, whether the time column says UTC, the row as given)."""


class Table(NamedTuple):
    rows: Callable[[], Iterator[Row]]
    """Starts from the top on each call."""
    size: int | None = None
    """About how many rows there are."""


def lacking(layout: Layout, header: Sequence[object]) -> UserError:
    missing = " or ".join(match(layout, header).missing)
    return UserError(
        f"no column for {missing} among {str(list(header))[:200]}; "
        f"name the columns {', '.join(layout.required)} in a header row"
    )


def require(layout: Layout, header: Sequence[object]) -> Columns:
    columns = match(layout, header)
    if columns.missing:
        raise lacking(layout, header)
    return columns


def tuple_rows(layout: Layout, header: Sequence[object], tuples: Iterable[Cells]) -> Iterator[Row]:
    columns = require(layout, header)
    pick = itemgetter(*columns.positions)
    for number, values in enumerate(tuples, 1):
        yield number, pick((*values, "")), columns.utc, values


def mapping_rows(layout: Layout, numbered: Iterable[tuple[int, object, object]]) -> Iterator[Row]:
    """Each (line, mapping, as given) brings its own column names."""

    @lru_cache(256)
    def find(keys: tuple[object, ...]) -> tuple[Columns, Callable[[Cells], Cells]]:
        columns = match(layout, keys)
        return columns, itemgetter(*columns.positions)

    for line, fields, given in numbered:
        if isinstance(fields, Mapping):
            columns, pick = find(tuple(fields))
            if columns.missing:
                yield line, InvalidMessage("field", f"{', '.join(columns.missing)}: missing"), False, given
            else:
                yield line, pick((*fields.values(), "")), columns.utc, given
        elif isinstance(fields, InvalidMessage):
            yield line, fields, False, given
        else:
            yield line, InvalidMessage("not_json", "not an object with named fields"), False, given
