from pathlib import Path
from typing import TYPE_CHECKING

import click

from whenwhere.cli.arguments import check_ins_file, friends_file
from whenwhere.cli.options import with_settings
from whenwhere.cli.reading import file_options, load
from whenwhere.errors import UserError
from whenwhere.offline.files.dialect import Dialect
from whenwhere.settings import PublisherSettings

if TYPE_CHECKING:
    from whenwhere.messages.inputs import CheckIn

_CHUNK = 20_000


@click.command("publish")
@check_ins_file()
@friends_file()
@click.option("--allow-late", is_flag=True, help="Send even check-ins too old to make meetings; they count as visits.")
@file_options
@with_settings(PublisherSettings)
def command(
    checkins: Path, friends: Path | None, allow_late: bool, dialect: Dialect, settings: PublisherSettings
) -> None:
    """Send files of check-ins and friendships to the topics, in time order."""
    import asyncio

    from tqdm import tqdm

    from whenwhere.runtime.client.publisher import open_publisher

    check_ins, friendships, _ = load(checkins, friends, dialect)
    # Undated friendships stand before every check-in, so they also go before the dated ones.
    friendships.sort(key=lambda friendship: friendship.time is not None)

    async def send() -> None:
        async with open_publisher(settings) as publisher:
            if not allow_late:
                _refuse_if_late(check_ins, settings)
            with tqdm(total=len(friendships) + len(check_ins), unit=" messages", disable=None) as progress:
                for start in range(0, len(friendships), _CHUNK):
                    await publisher.friendships(chunk := friendships[start : start + _CHUNK])
                    progress.update(len(chunk))
                for start in range(0, len(check_ins), _CHUNK):
                    await publisher.check_ins(rows := check_ins[start : start + _CHUNK])
                    progress.update(len(rows))

    asyncio.run(send())
    click.echo(f"Published {len(check_ins):,} check-ins and {len(friendships):,} friendships")


def _refuse_if_late(check_ins: list["CheckIn"], settings: PublisherSettings) -> None:
    from whenwhere.messages.outputs import iso
    from whenwhere.runtime.storage.progress import Progress
    from whenwhere.runtime.storage.store import open_store

    with open_store(settings) as store:
        state = Progress.load(store).state
    if check_ins[0].time < max(state.watermarks.values()):
        raise UserError(
            f"The file starts at {iso(check_ins[0].time)}, but the service's stream time is {iso(state.clock.time)}, "
            "so its meetings would be missed. Load history under a new --topic-prefix and --key-prefix and switch "
            "over, or pass --allow-late to count it as visits only."
        )
