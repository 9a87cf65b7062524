"""Rows from any format, in one shape."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypeAlias

from whenwhere.errors import InvalidMessage, UserError
from whenwhere.offline.files.columns import Columns, Layout, match

Cells: TypeAlias = dict[str, Any]
"""The value of each of a layout's fields that has a column."""


class Row(NamedTuple):
    line: int
    cells: Cells | InvalidMessage
    """Or why there are none."""
    utc: bool
    """Whether the time column's name says UTC."""
    given: object


class OpenTable(NamedTuple):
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


def tuple_rows(layout: Layout, header: Sequence[object], tuples: Iterable[Sequence[Any]]) -> Iterator[Row]:
    columns = require(layout, header)
    for number, values in enumerate(tuples, 1):
        yield Row(number, columns.pick(values), columns.utc, values)


def mapping_rows(layout: Layout, numbered: Iterable[tuple[int, object, object]]) -> Iterator[Row]:
    """Each (line, mapping, as given) brings its own column names."""
    find = lru_cache(256)(partial(match, layout))
    for line, fields, given in numbered:
        if isinstance(fields, Mapping):
            columns = find(tuple(fields))
            if columns.missing:
                yield Row(line, InvalidMessage("field", f"{', '.join(columns.missing)}: missing"), False, given)
            else:
                yield Row(line, columns.pick(tuple(fields.values())), columns.utc, given)
        elif isinstance(fields, InvalidMessage):
            yield Row(line, fields, False, given)
        else:
            yield Row(line, InvalidMessage("not_json", "not an object with named fields"), False, given)
