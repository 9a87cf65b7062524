import asyncio
import time
from pathlib import Path

import click

from whenwhere.cli.arguments import NO_FRIENDS, check_ins_file, friends_file
from whenwhere.cli.options import with_settings
from whenwhere.cli.reading import file_options, load
from whenwhere.demo.settings import DemoSettings
from whenwhere.errors import UserError
from whenwhere.messages.dialect import Dialect
lazy from whenwhere.demo import sources
lazy from whenwhere.demo.session import Session


@click.command("demo")
@check_ins_file(required=False)
@friends_file()
@with_settings(DemoSettings)
@file_options
def command(checkins: Path | None, friends: Path | None, dialect: Dialect, settings: DemoSettings) -> None:
    """Run the whole service with nothing else installed.

    A real worker runs on throwaway stand-ins for Kafka and Redis, on loopback. It is fed a simulated city, or
    CHECKINS, faster than real time. Nothing is kept afterwards.
    """
    if checkins is None:
        if friends:
            raise UserError("--friends goes with a file of check-ins: whenwhere demo CHECKINS --friends FILE")
        source = sources.simulated_city(time.time())
    else:
        check_ins, friendships, _ = load(checkins, friends, dialect, settings.future_s)
        if not friends:
            click.echo(NO_FRIENDS, err=True)
        source = sources.from_files(checkins.name, check_ins, friendships)
    asyncio.run(Session(source, settings).run())
