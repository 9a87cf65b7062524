"""The loop that every kind of record goes through: a bad row is set aside and the rest go on."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from whenwhere.errors import InvalidMessage, UserError
from whenwhere.messages.columns import Cells, Columns, Layout
from whenwhere.messages.dialect import Dialect
from whenwhere.messages.inputs import CheckIn, Friendship, Swapped
from whenwhere.messages.outputs import Rejection, Source, rejection
from whenwhere.messages.times import TimeReader
from whenwhere.messages.values import Unsettled
from whenwhere.offline.files.doubts import SWAP_BACK
from whenwhere.offline.files.formats import Data, open_table
from whenwhere.offline.files.table import OpenTable, Row

_PATIENCE_ROWS = 1000

_SHAPES_TOLD = 3
_log = logging.getLogger(__name__)


class Reporter(NamedTuple):
    """Hears how a table is being read."""

    tell: Callable[[str], object] = _log.info
    warn: Callable[[str], object] = _log.warning
    progress: Callable[[Iterator[Row], int | None], Iterable[Row]] = lambda rows, _: rows
    """Wraps the rows, given about how many there are."""


LOGGED = Reporter()


class Read[T](NamedTuple):
    accepted: list[T]
    rejections: list[Rejection]


class Loaded(NamedTuple):
    """A file of check-ins and one of friendships."""

    check_ins: list[CheckIn]
    """In the order of a replay, without exact repeats."""
    friendships: list[Friendship]
    rejections: list[Rejection]


def read_records[T](
    data: Data,
    layout: Layout,
    parse: Callable[[Cells, bool, TimeReader], T],
    dialect: Dialect,
    reporter: Reporter = LOGGED,
) -> Read[T]:
    """Raises UserError if the table cannot be read, or if most of its rows need a flag."""
    origin: Source = {"file": os.fspath(data)} if isinstance(data, str | os.PathLike) else {}
    accepted: list[T] = []
    rejections: list[Rejection] = []
    unsettled: list[Rejection] = []
    swapped, last, told = 0, None, set[str]()
    with open_table(data, layout, dialect.encoding) as table:
        times = TimeReader(dialect, lambda: _time_cells(table))
        for line, cells, columns, given in reporter.progress(table.rows(), table.size):
            if columns is not last and columns and not columns.missing:
                _announce(last := columns, layout, reporter, told)
            try:
                if isinstance(cells, InvalidMessage):
                    raise cells
                accepted.append(parse(cells, bool(columns and columns.utc), times))
            except InvalidMessage as error:
                text = str(given).rstrip("\n").encode(errors="replace")
                rejections.append(rejection(error.cause, str(error), {**origin, "line": line}, text))
                swapped += isinstance(error, Swapped)
                if isinstance(error, Unsettled):
                    unsettled.append(rejections[-1])
                    if len(unsettled) > len(accepted) + _PATIENCE_ROWS:
                        break
        if len(unsettled) > len(accepted):
            raise UserError(describe(unsettled[0]))
        # A swapped row is out of range only beyond 90° of longitude, so the others pass for real.
        if swapped > max(len(accepted) / 2, 1) and not layout.paths.keys() & {"lat"}:
            raise UserError(f"lat and lon look swapped: {swapped:,} rows have a latitude beyond a pole; {SWAP_BACK}")
    return Read(accepted, rejections)


def _announce(columns: Columns, layout: Layout, reporter: Reporter, told: set[str]) -> None:
    titles, ignored = columns.titles(), ", ".join(map(repr, columns.ignored()))[:500]
    if columns.other_times and "time" in layout.required:
        raise UserError(
            f"both {titles['time']!r} and {columns.other_times[0]!r} could be the time; "
            f"choose with {layout.flag} time=COLUMN"
        )
    used = ", ".join(field if field == title else f"{title!r} as {field}" for field, title in titles.items())
    if (text := f"columns used: {used}; ignored: {ignored or 'none'}") not in told and len(told) < _SHAPES_TOLD:
        told.add(text)
        (reporter.warn if ignored else reporter.tell)(text)


def describe(rejected: Rejection) -> str:
    """One line, safe for a terminal."""
    return f"line {rejected['source']['line']}: {rejected['reason']}: {rejected['input'][:100]!r}"


def _time_cells(table: OpenTable) -> Iterator[object]:
    rows = (row.cells for row in table.rows() if isinstance(row.cells, dict))
    return (cells.get(field, "") for cells in rows for field in ("time", "date"))
