"""CSV and its relatives. The standard library splits the rows because it can say which line each is on."""

import csv
from collections import Counter, deque
from collections.abc import Callable, Iterator
from itertools import islice
from operator import itemgetter
from typing import TextIO

from whenwhere.files.columns import Layout, match
from whenwhere.files.database import sniff_separator
from whenwhere.files.table import Row, lacking
from whenwhere.messages.inputs import InvalidMessage

HEAD_LINES = 100
"""The header must stand within these."""


def delimited_rows(open_text: Callable[[], TextIO], layout: Layout) -> Iterator[Row]:
    with open_text() as file:
        head = list(islice(file, HEAD_LINES))
    separator = sniff_separator("".join(head))
    if not any(separator in line for line in head):
        separator = " "
    header_line, header = _header(list(_split(iter(head), separator)), layout)
    columns, width = match(layout, header), len(header)
    pick, utc = itemgetter(*columns.positions), columns.utc
    with open_text() as file:
        for line, cells, text in _split(islice(file, header_line, None), separator, header_line + 1):
            if len(cells) != width or not cells[0]:
                if not any(cells) and (cells or text.isspace()):
                    continue
                if not cells or any(cells[width:]):
                    yield line, _misshapen(cells, width), utc, text
                    continue
                cells += [""] * (width - len(cells))
            cells.append("")
            yield line, pick(cells), utc, text


def _misshapen(cells: list[str], width: int) -> InvalidMessage:
    if not cells:
        return InvalidMessage("too_large", f"a value is over {csv.field_size_limit()} characters")
    return InvalidMessage(
        "field", f"{len(cells)} values for {width} columns; quote any that hold the separator"
    )


def _header(head: list[tuple[int, list[str], str]], layout: Layout) -> tuple[int, list[str]]:
    """The last line before the data, and the columns' names."""
    line, cells, text = min(head, key=lambda row: len(match(layout, row[1]).missing))
    missing = len(match(layout, cells).missing)
    if not missing:
        return line + text.rstrip("\n").count("\n"), cells
    data = [(line, cells) for line, cells, text in head if any(cells) and not text.startswith(("#", "%"))]
    if data and missing == len(layout.required):
        [(width, _)] = Counter(len(cells) for _, cells in data).most_common(1)
        line, cells = next(row for row in data if len(row[1]) == width)
        if width in layout.headerless and all(map(_has_digit, cells[:2])):
            return line - 1, layout.headerless[width].split()
    raise lacking(layout, cells)


def _has_digit(text: str) -> bool:
    return any(map(str.isdigit, text))


def _split(lines: Iterator[str], separator: str, line: int = 1) -> Iterator[tuple[int, list[str], str]]:
    """Yield (line, trimmed cells, text). A quote that is never closed spoils its own line only."""
    taken: list[str] = []
    again: deque[str] = deque()

    def feed() -> Iterator[str]:
        while again:
            taken.append(again.popleft())
            yield taken[-1]
        for text in lines:
            taken.append(text)
            yield text

    while True:
        try:
            for cells in csv.reader(feed(), delimiter=separator, skipinitialspace=True, strict=True):
                yield line, list(map(str.strip, cells)), "".join(taken)
                line += len(taken)
                taken.clear()
            return
        except csv.Error:
            yield line, _split_leniently(taken[0], separator), taken[0]
            line += 1
            again.extendleft(reversed(taken[1:]))
            taken.clear()


def _split_leniently(text: str, separator: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([text], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return []
