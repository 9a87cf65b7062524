"""A report: one HTML file that needs nothing else to be read, with its numbers beside it as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from whenwhere.errors import UserError
from whenwhere.offline.reports.charts import Chart


@dataclass(frozen=True)
class Facts:
    """A row of headline figures, as label and value."""

    values: Mapping[str, str]


@dataclass(frozen=True)
class PageTable:
    """The first `text_columns` hold words, the rest numbers. Rows whose index is in `marked` stand out."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    marked: Sequence[int] = ()
    text_columns: int = 1
    folded: bool = False
    """Show only the caption until it is clicked."""


Block: TypeAlias = str | Facts | PageTable | Chart
"""A string is a paragraph. All text is escaped."""


def write_report(out: Path, title: str, summary: str, sections: Mapping[str, Sequence[Block]], metrics: object) -> Path:
    """Write `report.html` and `metrics.json` (where NaN becomes null) into `out`; return the page's path."""
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("page.html").render(title=title, summary=summary, sections=sections)
    numbers = msgspec.json.encode(metrics, enc_hook=lambda array: array.tolist())
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / "metrics.json").write_bytes(msgspec.json.format(numbers) + b"\n")
        (out / "report.html").write_text(page, encoding="utf-8")
    except OSError as error:
        raise UserError(f"cannot write {error.filename}: {error.strerror}; choose another --out") from None
    return out / "report.html"
