"""The loop that every kind of record goes through: a bad row is set aside and the rest go on."""

import os
from collections.abc import Callable, Iterable, Iterator
from typing import Generic, NamedTuple, TypeAlias, TypeVar

from whenwhere.errors import InvalidMessage, UserError
from whenwhere.messages.outputs import Rejection, Source, rejection
from whenwhere.offline.files.columns import Layout
from whenwhere.offline.files.dialect import Dialect
from whenwhere.offline.files.formats import Data, open_table
from whenwhere.offline.files.table import Cells, OpenTable, Row
from whenwhere.offline.files.times import TimeReader
from whenwhere.offline.files.values import Unsettled

_T = TypeVar("_T")
_PATIENCE_ROWS = 1000

ProgressBar: TypeAlias = Callable[[Iterator[Row], int | None], Iterable[Row]]
"""Wraps the rows, given about how many there are."""


class Read(NamedTuple, Generic[_T]):
    accepted: list[_T]
    rejections: list[Rejection]


def read_records(
    data: Data,
    layout: Layout,
    parse: Callable[[Cells, bool, TimeReader], _T],
    dialect: Dialect,
    progress: ProgressBar | None = None,
) -> Read[_T]:
    """Raises UserError if the table cannot be read, or if most of its rows need a flag."""
    origin: Source = {"file": os.fspath(data)} if isinstance(data, str | os.PathLike) else {}
    accepted: list[_T] = []
    rejections: list[Rejection] = []
    unsettled: list[Rejection] = []
    with open_table(data, layout, dialect.encoding) as table:
        times = TimeReader(dialect, lambda: _time_cells(table), need_clock="time" in layout.required)
        for line, cells, utc, given in progress(table.rows(), table.size) if progress else table.rows():
            try:
                if isinstance(cells, InvalidMessage):
                    raise cells
                accepted.append(parse(cells, utc, times))
            except InvalidMessage as error:
                text = str(given).rstrip("\n").encode(errors="replace")
                rejections.append(rejection(error.cause, str(error), {**origin, "line": line}, text))
                if isinstance(error, Unsettled):
                    unsettled.append(rejections[-1])
                    if len(unsettled) > len(accepted) + _PATIENCE_ROWS:
                        break
        if len(unsettled) > len(accepted):
            raise UserError(describe(unsettled[0]))
    return Read(accepted, rejections)


def describe(rejected: Rejection) -> str:
    """One line, safe for a terminal."""
    return f"line {rejected['source']['line']}: {rejected['reason']}: {rejected['input'][:100]!r}"


def _time_cells(table: OpenTable) -> Iterator[object]:
    rows = (row.cells for row in table.rows() if isinstance(row.cells, dict))
    return (cells.get(field, "") for cells in rows for field in ("time", "date"))
