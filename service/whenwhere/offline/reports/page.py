"""A report: one HTML file that needs nothing else to be read, with its numbers beside it as JSON."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
from jinja2 import Environment, PackageLoader, StrictUndefined

from whenwhere.errors import UserError
from whenwhere.offline.reports.charts import Chart

type Tone = Literal["good", "bad", "unsure"]


@dataclass(frozen=True)
class Verdict:
    text: str
    tone: Tone


@dataclass(frozen=True)
class Conclusion:
    """One of the few sentences that a report opens with."""

    question: str
    verdict: Verdict | None
    text: str

    def __str__(self) -> str:
        asked = self.question if self.question.endswith("?") else f"{self.question}:"
        return " ".join([asked, *([f"{self.verdict.text.capitalize()}."] if self.verdict else []), self.text])


class Fact(NamedTuple):
    value: str
    label: str
    baseline: str = ""


@dataclass(frozen=True)
class Facts:
    """A row of headline figures."""

    facts: Sequence[Fact]


@dataclass(frozen=True)
class Terms:
    meanings: Mapping[str, str]


@dataclass(frozen=True)
class PageTable:
    """The first `text_columns` hold words, the rest numbers. Rows whose index is in `marked` stand out."""

    header: Sequence[str]
    rows: Sequence[Sequence[str | Verdict]]
    caption: str = ""
    marked: Sequence[int] = ()
    text_columns: int = 1
    folded: bool = False
    """Show only the caption until it is clicked."""


type Block = str | Facts | Terms | PageTable | Chart
"""A string is a paragraph, in which backticks mark code. All text is escaped."""


class Report(NamedTuple):
    title: str
    summary: str
    answers: Sequence[Conclusion]
    sections: Mapping[str, Sequence[Block]]


def listed(items: Sequence[str], last: str = "and") -> str:
    """
    >>> listed("a"), listed("ab"), listed("abc", "or")
    ('a', 'a and b', 'a, b or c')
    """
    return f" {last} ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "day"), counted(1000, "day"), counted(2, "person")
    ('1 day', '1,000 days', '2 people')
    """
    return f"{count:,} {noun if count == 1 else 'people' if noun == 'person' else noun + 's'}"


def write_report(out: Path, report: Report, origin: Mapping[str, str], metrics: object) -> Path:
    """Write `report.html` and `metrics.json` (where NaN becomes null) into `out`; return the page's path.

    `origin` says what the report was made from.
    """
    templates = Environment(loader=PackageLoader(__package__, "."), autoescape=True, undefined=StrictUndefined)
    page = templates.get_template("page.html").render(report=report, origin=origin)
    numbers = msgspec.json.encode(metrics, enc_hook=lambda array: array.tolist())
    try:
        out.mkdir(parents=True, exist_ok=True)
        (out / "metrics.json").write_bytes(msgspec.json.format(numbers) + b"\n")
        (out / "report.html").write_text(page, encoding="utf-8")
    except OSError as error:
        raise UserError(f"cannot write {error.filename}: {error.strerror}; choose another --out") from None
    return out / "report.html"
