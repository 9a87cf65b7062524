"""What DuckDB does for the reader: sniffing separators and reading Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

from whenwhere.errors import UserError
from whenwhere.offline.files.columns import Layout
from whenwhere.offline.files.table import Row, require, tuple_rows

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


@contextmanager
def _connection() -> Iterator["DuckDBPyConnection"]:
    import duckdb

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


def parquet_rows(path: Path, layout: Layout) -> Iterator[Row]:
    with _connection() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        described = connection.execute("DESCRIBE FROM read_parquet(?)", [str(path)]).fetchall()
        names, types, *_ = zip(*described, strict=True)
        used = sorted(require(layout, names).positions.values())
        # As text, times need neither pytz nor a slow conversion.
        terms = ", ".join(f"#{i + 1}::VARCHAR" if "TIME" in types[i] else f"#{i + 1}" for i in used)
        connection.execute(f"SELECT {terms} FROM read_parquet(?)", [str(path)])
        tuples = chain.from_iterable(iter(lambda: connection.fetchmany(4096), []))
        yield from tuple_rows(layout, [names[i] for i in used], tuples)
