from datetime import datetime
from pathlib import Path

import click

from whenwhere.cli.arguments import check_ins_file, friends_file, moment
from whenwhere.cli.options import with_settings
from whenwhere.cli.reading import compile_models, file_options, load
from whenwhere.messages.dialect import Dialect
from whenwhere.settings import EngineSettings
lazy from whenwhere.offline.fitting.fit import fit


@click.command("fit")
@check_ins_file()
@friends_file(required=True)
@click.option(
    "--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The weights file to write."
)
@moment("--until", "Use only what was known before this time, such as 2010-04-30T22:47:14Z; the rest can test it.")
@with_settings(EngineSettings)
@file_options
def command(
    checkins: Path, friends: Path, out: Path, until: datetime | None, dialect: Dialect, settings: EngineSettings
) -> None:
    """Learn weights from your own check-ins, for --weights.

    Fits the time forecast's priors, the rankings of places and companions, and the accuracy curve. Each
    starts from the shipped weights (or from --weights) and moves as far as the data warrants. The file holds
    no ids or coordinates.
    """
    loaded = load(checkins, friends, dialect, settings.future_s)
    compile_models(settings)
    fitted = fit(loaded.check_ins, loaded.friendships, settings, until.timestamp() if until else None)
    for warning in fitted.warnings:
        click.echo(f"Note: {warning}", err=True)
    out.parent.mkdir(parents=True, exist_ok=True)
    fitted.weights.save(out)
    click.echo(f"Wrote {out}: version {fitted.weights.version}, from {fitted.examples:,} known outcomes")
