import click

from whenwhere.cli.options import with_settings
from whenwhere.settings import WorkerSettings


@click.command("worker")
@with_settings(WorkerSettings)
def command(settings: WorkerSettings) -> None:
    """Run the service. Start more workers to scale out."""
    import asyncio

    from whenwhere.runtime.streaming import logs
    from whenwhere.worker import run_worker

    logs.configure(settings.log_level)
    asyncio.run(run_worker(settings))
