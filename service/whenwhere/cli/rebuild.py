import asyncio

import click

from whenwhere.cli.options import with_settings
from whenwhere.settings import ServerSettings
lazy from whenwhere.runtime.client.last_records import withdraw_predictions
lazy from whenwhere.runtime.client.retained import describe_history
lazy from whenwhere.runtime.client.status import refuse_if_workers_run
lazy from whenwhere.runtime.storage.meta import resetting, stored_layout
lazy from whenwhere.runtime.storage.store import open_store
lazy from whenwhere.runtime.streaming.connection import open_admin


@click.command("rebuild")
@click.option("--yes", "-y", is_flag=True, help="Do not ask before deleting the state.")
@with_settings(ServerSettings)
def command(yes: bool, settings: ServerSettings) -> None:
    """Delete the state in Redis, so that workers rebuild it from the topics.

    First says how much history the topics still hold. Erased people stay erased.
    """

    async def check(topic_prefixes: set[str]) -> None:
        async with open_admin(settings) as admin:
            click.echo("\n".join(await describe_history(settings, admin)))
            for prefix in topic_prefixes:
                await refuse_if_workers_run(settings.model_copy(update={"topic_prefix": prefix}), admin)

    with open_store(settings, older_too=True) as store:
        # The state may belong to a live service on other topics.
        built_from = stored_layout(store.redis, store.keys).get("topic_prefix", settings.topic_prefix)
        asyncio.run(check({settings.topic_prefix, built_from}))
        if not yes:
            click.confirm(f"Delete the state under {settings.key_prefix}: and rebuild from this?", abort=True)
        with resetting(store.redis, store.keys):
            withdrawn = asyncio.run(withdraw_predictions(settings))
    click.echo(
        f"The state is deleted, and {withdrawn:,} predictions are withdrawn. "
        "Start the workers: they will read the topics from their beginnings."
    )
