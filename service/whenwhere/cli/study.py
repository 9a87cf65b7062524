from pathlib import Path

import click

from whenwhere.cli.arguments import check_ins_file, out_folder
from whenwhere.cli.options import with_settings
from whenwhere.cli.reading import file_options, load
from whenwhere.messages.dialect import Dialect
from whenwhere.settings import InputSettings, PlaceSettings


class _StudySettings(PlaceSettings, InputSettings):
    pass


@click.command("study")
@check_ins_file()
@out_folder("report.html and metrics.json")
@click.option(
    "--min-active-days",
    default=150,
    show_default=True,
    type=click.IntRange(min=1),
    help="Keep people with check-ins on at least this many days.",
)
@with_settings(_StudySettings)
@file_options
def command(checkins: Path, out: Path, min_active_days: int, dialect: Dialect, settings: PlaceSettings) -> None:
    """Report how prediction accuracy follows from entropy.

    Measures each person in CHECKINS, fits the mean and spread of accuracy as functions of real entropy, and
    sets them beside the published curve and the Fano bound. It takes several hundred people.
    """

    from whenwhere.offline.places import places_of
    from whenwhere.offline.reports.study import mean_formula, write_study
    from whenwhere.offline.study.metrics import study_metrics
    from whenwhere.offline.study.people import measure_people
    from whenwhere.offline.study.study import study

    places = places_of(settings)
    check_ins = load(checkins, None, dialect).check_ins
    result = study(measure_people(check_ins, places), min_active_days)
    metrics = study_metrics(result, len({check_in.user_id for check_in in check_ins}), min_active_days)
    report = write_study(out, checkins.name, result, metrics)
    click.echo(f"{len(result.people):,} people in {len(result.bins)} bins: mean = {mean_formula(result.curve)}")
    click.echo(f"Wrote {report} and {out / 'metrics.json'}")
