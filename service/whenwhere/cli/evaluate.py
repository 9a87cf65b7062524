from datetime import datetime
from pathlib import Path

import click

from whenwhere.cli.arguments import check_ins_file, friends_file, moment, out_folder
from whenwhere.cli.options import with_settings
from whenwhere.cli.reading import compile_models, file_options, load
from whenwhere.cli.reporting import deliver, origin
from whenwhere.messages.dialect import Dialect
from whenwhere.settings import EngineSettings
lazy from whenwhere.offline.evaluation.aside import windows_begun


@click.command("evaluate")
@check_ins_file()
@friends_file(required=True)
@out_folder("report.html and metrics.json")
@moment("--since", "Score the forecasts made from this time on, such as 2010-04-30T22:47:14Z. Default: the later half.")
@with_settings(EngineSettings)
@file_options
def command(
    checkins: Path, friends: Path, out: Path, since: datetime | None, dialect: Dialect, settings: EngineSettings
) -> None:
    """Report how good the forecasts are on your own data.

    Replays CHECKINS through the service's logic, scores both models and some simple rules on the same
    forecasts, and repeats the experiments of the paper.
    """
    loaded = load(checkins, friends, dialect, settings.future_s)
    compile_models(settings.model_copy(update={"model": "adaptive"}))
    since_s = since.timestamp() if since else None
    with windows_begun(settings, loaded.check_ins, loaded.friendships, since_s) as begun:
        # These take seconds to import, in which the other process gets going.
        from whenwhere.offline.evaluation.evaluate import all_metrics, record
        from whenwhere.offline.reports.evaluation import evaluation_report, figures

        recording = record(settings, loaded.check_ins, loaded.friendships)
        metrics = all_metrics(recording, loaded.friendships, since_s, begun)
    made_from = origin({"Check-ins": checkins, "Friendships": friends}, settings, since=since and since.isoformat())
    deliver(out, evaluation_report(recording, metrics), made_from, metrics, figures(metrics))
