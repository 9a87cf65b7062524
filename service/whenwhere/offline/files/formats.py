"""Opens a file, a data frame or a list of dictionaries as a table. A file's content decides, not its name."""

import json
import os
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from io import StringIO
from itertools import islice
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any, Protocol, TextIO

import msgspec
from pydantic_core import from_json
lazy import narwhals

from whenwhere.errors import InvalidMessage, UserError
from whenwhere.messages.columns import Layout
from whenwhere.offline.files.database import parquet_rows
from whenwhere.offline.files.delimited import HEAD_LINES, delimited_reader
from whenwhere.offline.files.table import OpenTable, Row, mapping_rows, tuple_rows
from whenwhere.offline.files.unpacking import MAX_DOCUMENT_BYTES, MAX_LINE_BYTES, Unpacked, parquet_files, unpack

_ARCHIVES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"BZh9", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd")


_OPENING = 4096
_DOCUMENT = re.compile(r'\s*(\[\s*[]{]|\{\s*\n|\{[^\n]*"(FeatureCollection"|features"\s*:\s*\[\s*\{))')
_BETWEEN_OBJECTS = " \t\n\x1e"
"""The last is how a GeoJSON text sequence starts each."""


class _Collection(msgspec.Struct):
    features: list[msgspec.Raw]


_decode_document = msgspec.json.Decoder(list[msgspec.Raw] | _Collection).decode


class DataFrame(Protocol):
    """Of pandas, polars or pyarrow."""

    @property
    def columns(self) -> Any: ...


type Data = str | os.PathLike[str] | DataFrame | Iterable[Mapping[str, Any]]


@contextmanager
def open_table(data: Data, layout: Layout, encoding: str) -> Iterator[OpenTable]:
    if isinstance(data, str | os.PathLike):
        # A copy can be read twice even if it came down a pipe, and DuckDB sees no pattern in its name.
        with NamedTemporaryFile() as copy:
            try:
                if Path(data).is_dir():
                    yield OpenTable(partial(parquet_rows, parquet_files(Path(data)), layout))
                else:
                    unpacked = unpack(Path(data), copy)
                    yield _file_table(Path(copy.name), layout, encoding, unpacked)
            except OSError as error:
                raise UserError(f"{data}: {error.strerror or error}") from None
            except EOFError, zlib.error:
                raise UserError(f"{data}: the gzip data is damaged or cut short") from None
            except (UserError, UnicodeError) as error:
                raise UserError(f"{data}: {error}") from None
    elif hasattr(data, "columns"):
        yield OpenTable(partial(_frame_rows, data, layout))
    else:
        items = [data] if isinstance(data, Mapping) else list(data)
        yield OpenTable(lambda: mapping_rows(layout, ((n, item, item) for n, item in enumerate(items, 1))))


def _file_table(path: Path, layout: Layout, encoding: str, unpacked: Unpacked) -> OpenTable:
    with path.open("rb") as binary:
        start = binary.read(8)
    if start.startswith(b"PAR1"):
        return OpenTable(partial(parquet_rows, [path], layout))
    if start.startswith(_ARCHIVES):
        raise UserError("is an archive or a workbook; unpack it, or save it as CSV")
    marked = json.detect_encoding(start)

    def open_text() -> TextIO:
        return path.open(encoding=encoding if marked == "utf-8" else marked, errors="replace")

    with open_text() as file:
        opening = file.read(_OPENING)
    if _DOCUMENT.match(opening):
        return _document_table(path, open_text, layout)
    if unpacked.longest_line > MAX_LINE_BYTES:
        raise UserError(f"has a line of over {MAX_LINE_BYTES >> 20} MB, which is the limit")
    with open_text() as file:
        head = [text.strip(_BETWEEN_OBJECTS) for text in islice(filter(str.strip, file), HEAD_LINES)]
    if not head:
        raise UserError("is empty")
    if any(text.startswith(('{"', '{ "')) for text in head):
        return OpenTable(lambda: mapping_rows(layout, _json_lines(open_text)), unpacked.lines)
    ending = unpacked.ending.decode(encoding if marked == "utf-8" else marked, errors="replace")
    return OpenTable(delimited_reader(open_text, layout, list(StringIO(ending, newline=None))[1:]), unpacked.lines)


def _document_table(path: Path, open_text: Callable[[], TextIO], layout: Layout) -> OpenTable:
    """A GeoJSON collection, or a list of objects. Each is decoded only when its turn comes."""
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise UserError(f"is one JSON document of over {MAX_DOCUMENT_BYTES >> 20} MB; write it as one object a line")
    try:
        with open_text() as file:
            found = _decode_document(file.read())
    except (ValueError, RecursionError) as error:
        raise UserError(f"is no GeoJSON collection or list of objects, or is cut short: {error}") from None
    items = found if isinstance(found, list) else found.features

    def objects() -> Iterator[tuple[int, object, str]]:
        for number, item in enumerate(items, 1):
            yield number, _decoded(text := bytes(item).decode()), text

    return OpenTable(lambda: mapping_rows(layout, objects()), len(items))


def _json_lines(open_text: Callable[[], TextIO]) -> Iterator[tuple[int, object, str]]:
    with open_text() as file:
        for line, text in enumerate(file, 1):
            if text.strip(_BETWEEN_OBJECTS):
                yield line, _decoded(text.lstrip(_BETWEEN_OBJECTS)), text


def _decoded(text: str) -> object:
    if len(text) > MAX_LINE_BYTES:
        return InvalidMessage("too_large", f"the object is over {MAX_LINE_BYTES >> 20} MB")
    try:
        return from_json(text)
    except ValueError as error:
        return InvalidMessage("not_json", f"not JSON: {str(error).split(' at line')[0]}")


def _frame_rows(native: Any, layout: Layout) -> Iterator[Row]:
    frame = narwhals.from_native(native, eager_only=True)
    return tuple_rows(layout, frame.columns, frame.iter_rows())
