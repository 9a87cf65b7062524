"""Rows from any format, in one shape."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from whenwhere.errors import InvalidMessage, UserError
from whenwhere.messages.cells import Objects
from whenwhere.messages.columns import Cells, Columns, Layout, match


class Row(NamedTuple):
    line: int
    cells: Cells | InvalidMessage
    """Or why there are none."""
    columns: Columns | None
    given: object


class OpenTable(NamedTuple):
    rows: Callable[[], Iterator[Row]]
    """Starts from the top on each call."""
    size: int | None = None
    """About how many rows there are."""


def lacking(layout: Layout, header: Sequence[object]) -> str:
    missing = match(layout, header).missing
    remedy = f"say where it is with {layout.flag} {missing[0]}=COLUMN, or " if layout.flag else ""
    return (
        f"no column for {' or '.join(missing)} among {str(list(header))[:500]}; "
        f"{remedy}name the columns {', '.join(layout.required)} in a header row"
    )


def require(layout: Layout, header: Sequence[object]) -> Columns:
    columns = match(layout, header)
    if columns.missing:
        raise UserError(lacking(layout, header))
    return columns


def tuple_rows(layout: Layout, header: Sequence[object], tuples: Iterable[Sequence[Any]]) -> Iterator[Row]:
    columns = require(layout, header)
    for number, values in enumerate(tuples, 1):
        yield Row(number, columns.pick(values), columns, values)


def mapping_rows(layout: Layout, numbered: Iterable[tuple[int, object, object]]) -> Iterator[Row]:
    """Each (line, mapping, as given) brings its own column names."""
    objects = Objects(layout)
    for line, fields, given in numbered:
        if isinstance(fields, Mapping):
            cells, columns = objects.pick(fields)
            yield Row(line, _incomplete(layout, columns, fields) if columns.missing else cells, columns, given)
        elif isinstance(fields, InvalidMessage):
            yield Row(line, fields, None, given)
        else:
            yield Row(line, InvalidMessage("not_json", "not an object with named fields"), None, given)


def _incomplete(layout: Layout, columns: Columns, fields: Mapping[Any, Any]) -> InvalidMessage:
    inner = (f"{name}.{key}" for name, value in fields.items() if isinstance(value, Mapping) for key in value)
    names = str([*map(str, fields), *inner])[:300]
    reason = f"missing among {names}; say where with {layout.flag} {columns.missing[0]}=PATH"
    return InvalidMessage("field", reason, ", ".join(columns.missing))
