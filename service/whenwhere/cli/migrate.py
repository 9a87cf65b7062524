import asyncio

import click

from whenwhere.cli.options import with_settings
from whenwhere.settings import WorkerSettings
lazy from whenwhere.offline.places import places_of
lazy from whenwhere.runtime.client.status import refuse_if_workers_run
lazy from whenwhere.runtime.migration.steps import migrate
lazy from whenwhere.runtime.storage.meta import is_current
lazy from whenwhere.runtime.storage.store import open_store
lazy from whenwhere.runtime.streaming.connection import open_admin


@click.command("migrate")
@with_settings(WorkerSettings)
def command(settings: WorkerSettings) -> None:
    """Bring the stored state to this version's format.

    Stop the workers first, and give it their settings. It can be interrupted and run again, and does nothing to
    state that is current.
    """

    async def run() -> None:
        async with open_admin(settings) as admin:
            await refuse_if_workers_run(settings, admin)
        await migrate(settings, store, places_of(settings), click.echo)

    with open_store(settings, older_too=True) as store:
        if not is_current(store.redis, store.keys):
            asyncio.run(run())
    click.echo("The stored state is current.")
