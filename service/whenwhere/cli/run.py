from pathlib import Path
from typing import Any

import click

from whenwhere.cli.options import with_settings
from whenwhere.cli.reading import file_options, load
from whenwhere.settings import EngineSettings


@click.command("run")
@click.argument("checkins", type=click.Path(path_type=Path))
@click.option("--friends", type=click.Path(path_type=Path), help="File of friendships.")
@click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), required=True, help="Folder to write to."
)
@file_options
@with_settings(EngineSettings)
def command(checkins: Path, friends: Path | None, out: Path, dialect: Any, settings: EngineSettings) -> None:
    """Run the service's logic over files, with no servers.

    Writes meetings.jsonl, predictions.jsonl, rejected.jsonl and people.jsonl.
    """
    from whenwhere.engine.file_run import run_to_files

    loaded = load(checkins, friends, dialect, settings.future_s)
    counts = run_to_files(settings, loaded.check_ins, loaded.friendships, loaded.rejections, out)
    click.echo(f"Wrote {', '.join(f'{count:,} {name}' for name, count in counts.items())} to {out}")
