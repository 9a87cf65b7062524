"""How a command hands over its report: what it was made from, the files, and the gist on the terminal."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import click

from whenwhere.cli.options import flag_of
from whenwhere.settings import Settings
lazy from whenwhere.offline.reports.page import Report, write_report


def origin(files: Mapping[str, Path], settings: Settings, **options: object) -> dict[str, str]:
    """`options` are the command's own flags."""
    own = (f"--{name.replace('_', '-')} {value}" for name, value in options.items() if value)
    flags = " ".join([*own, *_changed(settings)])
    return {name: click.format_filename(path) for name, path in files.items()} | {
        "Settings": f"{click.format_filename(flags)}, and otherwise the defaults" if flags else "the defaults",
        "Made": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC, by whenwhere {version('whenwhere')}",
    }


def deliver(out: Path, report: Report, made_from: Mapping[str, str], metrics: object, figures: Sequence[str]) -> None:
    page = write_report(out, report, made_from, metrics)
    click.echo("\n\n".join([report.summary, *map(str, report.answers), "\n".join(figures)]))
    click.echo(f"Wrote {page} and {out / 'metrics.json'}")


def _changed(settings: Settings) -> Iterator[str]:
    """As flags, also those that came from variables."""
    for name, field in type(settings).model_fields.items():
        if (value := getattr(settings, name)) != field.default:
            for one in value if isinstance(value, tuple) else [value]:
                yield flag_of(name, field) + ("" if one is True else f" {shlex.quote(str(one))}")
