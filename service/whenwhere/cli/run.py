from pathlib import Path

import click

from whenwhere.cli.arguments import NO_FRIENDS, check_ins_file, friends_file, out_folder
from whenwhere.cli.options import with_settings
from whenwhere.cli.reading import compile_models, file_options, load
from whenwhere.messages.dialect import Dialect
from whenwhere.settings import EngineSettings
lazy from whenwhere.offline.run import run_to_files


@click.command("run")
@check_ins_file()
@friends_file()
@out_folder("the four files")
@with_settings(EngineSettings)
@file_options
def command(checkins: Path, friends: Path | None, out: Path, dialect: Dialect, settings: EngineSettings) -> None:
    """Run the service's logic over files, with no servers.

    Writes meetings.jsonl, predictions.jsonl, rejected.jsonl and people.jsonl.
    """
    loaded = load(checkins, friends, dialect, settings.future_s)
    compile_models(settings)
    if not friends:
        click.echo(NO_FRIENDS, err=True)
    counts = run_to_files(settings, loaded.check_ins, loaded.friendships, loaded.rejections, out)
    if vague := counts.pop("vague_check_ins", 0):
        click.echo(f"{vague:,} positions were not used, since their accuracy is worse than --reach-m", err=True)
    click.echo(f"Wrote {', '.join(f'{count:,} {name}' for name, count in counts.items())} to {out}")
