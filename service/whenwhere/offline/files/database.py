"""What DuckDB does for the reader: sniffing separators and reading Parquet."""

import glob
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile

lazy import duckdb

from whenwhere.errors import UserError
from whenwhere.messages.columns import Layout
from whenwhere.offline.files.table import Row, require, tuple_rows

_FROM_FILES = "FROM read_parquet(?, union_by_name = true, hive_types_autocast = false)"


@contextmanager
def _connection() -> Iterator[duckdb.DuckDBPyConnection]:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    try:
        with duckdb.connect(config={**offline, "threads": 1}) as connection:
            yield connection
    except duckdb.Error as error:
        raise UserError(f"cannot be read: {str(error).splitlines()[0]}") from None


def sniff_separator(sample: str) -> str:
    with NamedTemporaryFile() as file, _connection() as connection:
        file.write(sample.encode(errors="replace"))
        file.flush()
        query = "SELECT Delimiter FROM sniff_csv(?, all_varchar = true, ignore_errors = true)"
        [(separator,)] = connection.execute(query, [file.name]).fetchall()
    # DuckDB never proposes a space, and says comma where it finds nothing.
    return separator if separator in sample else " "


def parquet_rows(paths: list[Path], layout: Layout) -> Iterator[Row]:
    files = [[glob.escape(str(path)) for path in paths]]
    with _connection() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        names, types, *_ = zip(*connection.execute(f"DESCRIBE {_FROM_FILES}", files).fetchall(), strict=True)
        used = require(layout, names).used()
        terms = ", ".join(f"#{i + 1}{_cast(kind)}" if i in used else "NULL" for i, kind in enumerate(types))
        connection.execute(f"SELECT {terms} {_FROM_FILES}", files)
        yield from tuple_rows(layout, names, chain.from_iterable(iter(lambda: connection.fetchmany(4096), [])))


def _cast(kind: str) -> str:
    """As text, times need neither pytz nor a slow conversion."""
    return "" if "TIME" not in kind else "::VARCHAR" if kind.startswith("TIME") else "::JSON"
