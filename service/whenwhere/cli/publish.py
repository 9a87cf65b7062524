import asyncio
from contextlib import nullcontext
from pathlib import Path

import click

from whenwhere.cli.arguments import check_ins_file, friends_file
from whenwhere.cli.options import with_settings
from whenwhere.cli.reading import file_options, load
from whenwhere.messages.dialect import Dialect
from whenwhere.settings import InputSettings, PublisherSettings
lazy from whenwhere.common.progress_bar import progress_bar
lazy from whenwhere.runtime.client.importing import send_history
lazy from whenwhere.runtime.client.publisher import open_publisher
lazy from whenwhere.runtime.storage.store import open_store
lazy from whenwhere.runtime.streaming.topics import Topics


class _PublishSettings(PublisherSettings, InputSettings):
    pass


@click.command("publish")
@check_ins_file()
@friends_file()
@click.option(
    "--allow-late", is_flag=True, help="Send even old check-ins. They count as visits, but may miss meetings."
)
@with_settings(_PublishSettings)
@file_options
def command(
    checkins: Path, friends: Path | None, allow_late: bool, dialect: Dialect, settings: PublisherSettings
) -> None:
    """Send files of check-ins and friendships to the topics, in time order."""
    check_ins, friendships, _ = load(checkins, friends, dialect)

    async def send() -> None:
        async with open_publisher(settings, Topics(settings).check_ins, Topics(settings).friendships) as publisher:
            with (
                nullcontext() if allow_late else open_store(settings) as store,
                progress_bar(total=len(friendships) + len(check_ins), unit=" messages") as progress,
            ):
                await send_history(publisher, store, check_ins, friendships, progress.update)

    asyncio.run(send())
    click.echo(f"Published {len(check_ins):,} check-ins and {len(friendships):,} friendships")
