import asyncio

import click

from whenwhere.cli.arguments import user_id
from whenwhere.cli.options import with_settings
from whenwhere.settings import PublisherSettings
lazy from whenwhere.runtime.client.erasing import erase


@click.command("forget")
@user_id
@click.option(
    "--wait", type=click.FloatRange(0), default=20, show_default=True, help="Seconds to wait for the workers."
)
@with_settings(PublisherSettings)
def command(user: str, wait: float, settings: PublisherSettings) -> None:
    """Erase a person from all stored state, for good."""
    done = asyncio.run(erase(settings, user, wait))
    click.echo("Erased." if done else "The erasure is queued; a worker will apply it before any other input.")
