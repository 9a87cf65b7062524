"""Opens a file, a data frame or a list of dictionaries as a table. A file's content decides, not its name."""

import gzip
import json
import os
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import IO, Any, Protocol, TextIO, TypeAlias

from pydantic_core import from_json

from whenwhere.errors import InvalidMessage, UserError
from whenwhere.offline.files.columns import Layout
from whenwhere.offline.files.database import parquet_rows
from whenwhere.offline.files.delimited import HEAD_LINES, delimited_reader
from whenwhere.offline.files.table import OpenTable, Row, mapping_rows, tuple_rows

_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


class DataFrame(Protocol):
    """Of pandas, polars or pyarrow."""

    @property
    def columns(self) -> Any: ...


Data: TypeAlias = str | os.PathLike[str] | DataFrame | Iterable[Mapping[str, Any]]


@contextmanager
def open_table(data: Data, layout: Layout, encoding: str) -> Iterator[OpenTable]:
    if isinstance(data, str | os.PathLike):
        # A copy can be read twice even if it came down a pipe, and DuckDB sees no pattern in its name.
        with NamedTemporaryFile() as copy:
            try:
                lines = _unpack(Path(data), copy)
                yield _file_table(Path(copy.name), layout, encoding, lines)
            except OSError as error:
                raise UserError(f"{data}: {error.strerror or error}") from None
            except (EOFError, zlib.error):
                raise UserError(f"{data}: the gzip data is damaged or cut short") from None
            except (UserError, UnicodeError) as error:
                raise UserError(f"{data}: {error}") from None
    elif hasattr(data, "columns"):
        yield OpenTable(partial(_frame_rows, data, layout))
    else:
        items = [data] if isinstance(data, Mapping) else list(data)
        yield OpenTable(lambda: mapping_rows(layout, ((n, item, item) for n, item in enumerate(items, 1))))


def _unpack(path: Path, copy: IO[bytes]) -> int:
    lines = 0
    with path.open("rb") as file:
        source = gzip.GzipFile(fileobj=file) if file.peek(1).startswith(b"\x1f") else file
        while chunk := source.read(1 << 20):
            copy.write(chunk)
            lines += chunk.count(b"\n")
    copy.flush()
    return lines


def _file_table(path: Path, layout: Layout, encoding: str, lines: int) -> OpenTable:
    with path.open("rb") as binary:
        start = binary.read(8)
    if start.startswith(b"PAR1"):
        return OpenTable(partial(parquet_rows, path, layout))
    if start.startswith(_ARCHIVES):
        raise UserError("is an archive or a workbook; unpack it, or save it as CSV")
    marked = json.detect_encoding(start)

    def open_text() -> TextIO:
        return path.open(encoding=encoding if marked == "utf-8" else marked, errors="replace")

    with open_text() as file:
        head = [text.strip() for text in islice(filter(str.strip, file), HEAD_LINES)]
    if not head:
        raise UserError("is empty")
    if head[0] in ("[", "{") or head[0].startswith("[{"):
        raise UserError("is one JSON document; write it as JSON Lines, one object a line")
    if any(text.startswith(('{"', '{ "')) for text in head):
        return OpenTable(lambda: mapping_rows(layout, _json_lines(open_text)), lines)
    return OpenTable(delimited_reader(open_text, layout), lines)


def _json_lines(open_text: Callable[[], TextIO]) -> Iterator[tuple[int, object, str]]:
    with open_text() as file:
        for line, text in enumerate(file, 1):
            try:
                yield line, from_json(text), text
            except ValueError as error:
                if not text.isspace():
                    yield line, InvalidMessage("not_json", f"not JSON: {str(error).split(' at line')[0]}"), text


def _frame_rows(native: Any, layout: Layout) -> Iterator[Row]:
    import narwhals

    frame = narwhals.from_native(native, eager_only=True)
    return tuple_rows(layout, frame.columns, frame.iter_rows())
