from pathlib import Path
from typing import TYPE_CHECKING

import click

from whenwhere.cli.options import with_settings
from whenwhere.cli.reading import file_options, load
from whenwhere.demo.settings import DemoSettings
from whenwhere.errors import UserError

if TYPE_CHECKING:
    from whenwhere.files.dialect import Dialect


@click.command("demo")
@click.argument("checkins", required=False, type=click.Path(path_type=Path))
@click.option("--friends", type=click.Path(path_type=Path), help="File of friendships, to go with CHECKINS.")
@with_settings(DemoSettings)
@file_options
def command(checkins: Path | None, friends: Path | None, dialect: "Dialect", settings: DemoSettings) -> None:
    """Run the whole service with nothing else installed.

    A real worker runs on throwaway stand-ins for Kafka and Redis, on loopback. It is fed a simulated city, or
    CHECKINS, faster than real time. Nothing is kept afterwards.
    """
    import asyncio
    import time

    from whenwhere.demo import sources
    from whenwhere.demo.session import Session

    if checkins is None:
        if friends:
            raise UserError("--friends goes with a file of check-ins: whenwhere demo CHECKINS --friends FILE")
        source = sources.simulated_city(time.time())
    else:
        check_ins, friendships, _ = load(checkins, friends, dialect, settings.future_s)
        if not friends:
            click.echo("Only friends meet, so without --friends there will be no predictions.", err=True)
        source = sources.from_files(checkins.name, check_ins, friendships)
    asyncio.run(Session(source, settings).run())
