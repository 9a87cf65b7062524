"""What DuckDB does for the reader: sniffing separators and reading Parquet."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import TYPE_CHECKING

from whenwhere.errors import UserError
from whenwhere.files.columns import Layout
from whenwhere.files.table import Row, require, tuple_rows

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
    options = "all_varchar=true, ignore_errors=true, strict_mode=false, quote='\"'"
    with NamedTemporaryFile() as file, _connection() as connection:
        file.write(sample.encode(errors="replace"))
        file.flush()
        # Given a parameter, DuckDB imports pandas, which takes longer than reading most files.
        [(separator,)] = connection.sql(
            f"SELECT Delimiter FROM sniff_csv('{file.name}', {options})"
        ).fetchall()
    return str(separator)


def parquet_rows(path: Path, layout: Layout) -> Iterator[Row]:
    with _connection() as connection:
        connection.execute("SET TimeZone = 'UTC'")
        table = connection.read_parquet(str(path))
        used = sorted(set(require(layout, table.columns).positions) - {-1})
        # As text, times need neither pytz nor a slow conversion.
        terms = [f"#{i + 1}" + "::VARCHAR" * ("TIME" in str(table.types[i])) for i in used]
        result = table.select(", ".join(terms))
        tuples = chain.from_iterable(iter(lambda: result.fetchmany(4096), []))
        yield from tuple_rows(layout, [table.columns[i] for i in used], tuples)
