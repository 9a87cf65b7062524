from pathlib import Path

import click

from whenwhere.cli.arguments import check_ins_file, out_folder
from whenwhere.cli.options import with_settings
from whenwhere.cli.reading import file_options, load
from whenwhere.cli.reporting import deliver, origin
from whenwhere.messages.dialect import Dialect
from whenwhere.settings import InputSettings, PlaceSettings
lazy from whenwhere.offline.places import places_of
lazy from whenwhere.offline.reports.study import mean_formula, study_report
lazy from whenwhere.offline.study.metrics import study_metrics
lazy from whenwhere.offline.study.people import measure_people
lazy from whenwhere.offline.study.study import default_days, study


class _StudySettings(PlaceSettings, InputSettings):
    pass


@click.command("study")
@check_ins_file()
@out_folder("report.html and metrics.json")
@click.option(
    "--min-active-days",
    type=click.IntRange(min=1),
    help="Keep people with check-ins on at least this many days. Default: 150, or fewer if too few people have that.",
)
@with_settings(_StudySettings)
@file_options
def command(checkins: Path, out: Path, min_active_days: int | None, dialect: Dialect, settings: PlaceSettings) -> None:
    """Report how prediction accuracy follows from entropy.

    Measures each person in CHECKINS, fits the mean and spread of accuracy as functions of real entropy, and
    sets them beside the published curve and the Fano bound. It takes several hundred people.
    """

    places = places_of(settings)
    check_ins = load(checkins, None, dialect).check_ins
    everyone = measure_people(check_ins, places)
    days = min_active_days or default_days(everyone)
    result = study(everyone, days)
    metrics = study_metrics(result, len({check_in.user_id for check_in in check_ins}), days)
    line = f"{len(result.people):,} people in {len(result.bins)} bins: mean = {mean_formula(result.curve)}"
    made_from = origin({"Check-ins": checkins}, settings, min_active_days=days)
    deliver(out, study_report(result, metrics), made_from, metrics, [line])
