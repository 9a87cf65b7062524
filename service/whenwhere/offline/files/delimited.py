"""CSV and its relatives. The standard library splits the rows because it can say which line each is on."""

import csv
import logging
import re
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice, tee
from statistics import multimode
from typing import TextIO

from whenwhere.errors import InvalidMessage, UserError
from whenwhere.messages.columns import Columns, Layout, match
from whenwhere.offline.files.database import sniff_separator
from whenwhere.offline.files.table import Row, lacking

HEAD_LINES = 100
"""The header must stand within these."""

_COMMENTS = "#%"
_NUMBER = re.compile(r"-?\d*([.,]?)(\d*)")
_CUT_OFF = "the file ends inside this row's last number; if that is whole, end the line with a line break"
_log = logging.getLogger(__name__)


def delimited_reader(
    open_text: Callable[[], TextIO], layout: Layout, last_lines: list[str]
) -> Callable[[], Iterator[Row]]:
    """`last_lines` are the end of the file, with their line breaks."""
    with open_text() as file:
        head = list(islice(file, HEAD_LINES))
    # Titles, decimal commas and bad rows mislead the sniffer, so it sees only the header where there is one.
    headers = (text for text in head if not match(layout, re.split(r"[,;|\t]", text)).missing)
    separator = sniff_separator(next(headers, "".join(text for text in head if text[0] not in _COMMENTS)))
    skipped, header = _header(list(_split(iter(head), separator)), layout)
    columns, width = match(layout, header), len(header)
    pick, cut_line = columns.pick, _cut_line(last_lines, separator, columns)

    def rows() -> Iterator[Row]:
        with open_text() as file:
            for line, cells, text in _split(islice(file, skipped, None), separator, skipped + 1):
                if len(cells) != width or not cells[0]:
                    if not any(cells) and (cells or text.isspace()):
                        continue
                    if not cells or any(cells[width:]):
                        yield Row(line, _misshapen(cells, width), None, text)
                        continue
                    cells += [""] * (width - len(cells))
                yield Row(line, InvalidMessage("field", _CUT_OFF) if text == cut_line else pick(cells), columns, text)

    return rows


def _cut_line(lines: list[str], separator: str, columns: Columns) -> str | None:
    """The last, if it has no line break and ends in a number that is shorter than any above it."""
    rows = [cells for _, cells, _ in _split(iter(lines), separator)]
    if len(rows) < 2 or lines[-1].endswith("\n") or (column := len(rows[-1]) - 1) not in columns.used():
        return None
    last = _NUMBER.fullmatch(rows[-1][column])
    above = [
        found for row in rows[:-1] if len(row) > column and row[column] and (found := _NUMBER.fullmatch(row[column]))
    ]
    if not (last and last[0] and above):
        return None
    if all(found[1] for found in above):
        is_short = len(last[2]) < min(len(found[2]) for found in above)
    else:
        is_short = len(last[0]) < min(len(found[0]) for found in above) >= 4
    return lines[-1] if is_short else None


def _misshapen(cells: list[str], width: int) -> InvalidMessage:
    if not cells:
        return InvalidMessage("too_large", f"a value is over {csv.field_size_limit()} characters")
    return InvalidMessage("field", f"{len(cells)} values for {width} columns; quote any that hold the separator")


def _header(head: list[tuple[int, list[str], str]], layout: Layout) -> tuple[int, list[str]]:
    """The number of lines before the data, and the columns' names."""
    line, cells, text = min(head, key=lambda row: (len(match(layout, row[1]).missing), not any(row[1])))
    if not match(layout, cells).missing:
        return line + text.rstrip("\n").count("\n"), cells
    data = [(line, cells) for line, cells, text in head if any(cells) and text[0] not in _COMMENTS]
    if data and match(layout, cells).missing == layout.required:
        width = max(multimode(_width(cells) for _, cells in data))
        cells = next(cells for _, cells in data if _width(cells) == width)
        # A first row without digits may well be a header with unknown names.
        if width in layout.headerless and all(re.search(r"\d", cell) for cell in cells[:2]):
            names = layout.headerless[width].split()
            _log.warning("no header row, so reading the columns as %s", ", ".join(names))
            return data[0][0] - 1, names
    raise UserError(lacking(layout, cells))


def _width(cells: list[str]) -> int:
    return max(number for number, cell in enumerate(cells, 1) if cell)


def _split(lines: Iterator[str], separator: str, line: int = 1) -> Iterator[tuple[int, list[str], str]]:
    """Yield (line, trimmed cells, text). A quote that is never closed spoils its own line only."""
    read = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    behind, ahead = tee(lines)
    reader, before = read(ahead, strict=True), line - 1
    for text in behind:
        try:
            cells = next(reader)
        except csv.Error:
            cells = [] if len(text) > csv.field_size_limit() else next(read([text]))
            reader, before = read(tee(behind)[1], strict=True), line
        last = before + reader.line_num
        if last > line:
            text += "".join(islice(behind, last - line))
        # Most rows have no padding, and looking is quicker than trimming.
        if " " in text or "\t" in text or not text.isascii():
            cells = list(map(str.strip, cells))
        yield line, cells, text
        line = last + 1
