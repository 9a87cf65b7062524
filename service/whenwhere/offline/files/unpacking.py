"""Getting at a file's bytes, within limits that are checked before anything is held in memory."""

import gzip
from pathlib import Path
from typing import IO, NamedTuple

from whenwhere.errors import UserError

MAX_LINE_BYTES = 4 << 20
MAX_DOCUMENT_BYTES = 256 << 20
MAX_EXPANSION = 200
"""Real check-ins shrink to a fifth or so of their size."""
_CHUNK = 1 << 20
_ANY_EXPANSION_BYTES = 32 << 20
_ENDING_BYTES = 4096


class Unpacked(NamedTuple):
    lines: int
    longest_line: int
    """To within a chunk."""
    ending: bytes


class _Counted:
    """A pipe cannot say how much of it has been read."""

    def __init__(self, file: IO[bytes]) -> None:
        self.size, self._file = 0, file

    def read(self, size: int) -> bytes:
        self.size += len(chunk := self._file.read(size))
        return chunk

    def seek(self, offset: int) -> int:
        return self._file.seek(offset)


def unpack(path: Path, copy: IO[bytes]) -> Unpacked:
    lines, line, longest, ending = 0, 0, 0, b""
    with path.open("rb") as file:
        counted = _Counted(file)
        source = gzip.GzipFile(fileobj=counted, mode="rb") if file.peek(1).startswith(b"\x1f") else counted
        while chunk := source.read(_CHUNK):
            copy.write(chunk)
            lines, ending = lines + chunk.count(b"\n"), (ending + chunk[-_ENDING_BYTES:])[-_ENDING_BYTES:]
            line = 0 if b"\n" in chunk or b"\r" in chunk else line + len(chunk)
            if (longest := max(longest, line)) > MAX_DOCUMENT_BYTES:
                raise UserError(f"has a line of over {MAX_LINE_BYTES >> 20} MB, which is the limit")
            if copy.tell() > max(_ANY_EXPANSION_BYTES, MAX_EXPANSION * counted.size):
                cause = f", and has a line of over {MAX_LINE_BYTES >> 20} MB" if longest > MAX_LINE_BYTES else ""
                raise UserError(f"unpacks to over {MAX_EXPANSION} times its size, which is the limit{cause}")
    copy.flush()
    return Unpacked(lines, longest, ending)


def parquet_files(folder: Path) -> list[Path]:
    """As Spark and Hive write them. Names that start with a dot or an underscore are their bookkeeping."""
    if (folder / "_delta_log").exists() or any(folder.glob("metadata/*.metadata.json")):
        raise UserError("is a Delta or Iceberg table, whose files include deleted rows; export it as plain Parquet")
    files = [
        path
        for path in sorted(folder.rglob("*"))
        if path.is_file()
        and path.stat().st_size
        and not any(part.startswith((".", "_")) for part in path.relative_to(folder).parts)
    ]
    for path in files:
        with path.open("rb") as file:
            if file.read(4) != b"PAR1":
                raise UserError(f"is a folder, which may hold only Parquet files, and {path.name!r} is none")
    if not files:
        raise UserError("is a folder with no Parquet file in it")
    return files
