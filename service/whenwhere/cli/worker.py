import asyncio

import click

from whenwhere.cli.options import with_settings
from whenwhere.settings import WorkerSettings
lazy from whenwhere.runtime.streaming import logs
lazy from whenwhere.worker import run_worker


@click.command("worker")
@with_settings(WorkerSettings)
def command(settings: WorkerSettings) -> None:
    """Run the service. Start more workers to scale out."""
    logs.configure(settings.log_level)
    asyncio.run(run_worker(settings))
