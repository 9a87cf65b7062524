"""What a section reports."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from statistics import median
from typing import Any

from tabulate import tabulate


class Unavailable(Exception):
    """Data or a peer is missing."""


@dataclass
class Table:
    """Each row maps column titles to values. `notes` give the method, and what was left out."""

    title: str
    rows: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def with_ratio(self, column: str, title: str) -> Table:
        """Adds a column that divides each row's `column` by the first row's."""
        self.rows = [row | {title: row[column] / self.rows[0][column]} for row in self.rows]
        return self

    def markdown(self) -> str:
        rows = [{column: _cell(value) for column, value in row.items()} for row in self.rows]
        grid = tabulate(rows, "keys", "github", disable_numparse=True)
        return "\n\n".join(filter(None, [f"### {self.title}", grid, *self.notes]))


def spread(values: Iterable[float]) -> str:
    """The median, with the least and the most."""
    ordered = sorted(map(float, values))
    return f"{_cell(median(ordered))} ({_cell(ordered[0])}–{_cell(ordered[-1])})"


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"
    return f"{value:,}" if isinstance(value, int) else str(value)
