import asyncio
import json
import sys
from contextlib import aclosing, suppress

import click

from whenwhere.cli.options import with_settings
from whenwhere.settings import ServerSettings
lazy from whenwhere.runtime.client.following import follow, printable, summary


@click.command("tail")
@click.argument("topic", default="predictions")
@click.option("--from-start", is_flag=True, help="Begin with the oldest message, not the next one.")
@click.option("--count", type=click.IntRange(1), help="Stop after this many messages.")
@click.option("--json", "as_json", is_flag=True, help="Print whole messages on a terminal too.")
@with_settings(ServerSettings)
def command(topic: str, from_start: bool, count: int | None, as_json: bool, settings: ServerSettings) -> None:
    """Follow a topic: predictions, meetings or rejected.

    Prints one JSON message a line; on a terminal, a summary of each prediction.
    """
    summarise = topic == "predictions" and not as_json and sys.stdout.isatty()

    async def show() -> None:
        shown = 0
        async with aclosing(follow(settings, settings.topic_prefix + topic, from_start)) as messages:
            async for key, value in messages:
                if value is None:
                    click.echo(json.dumps({"user_id": (key or b"").decode(errors="replace"), "erased": True}))
                elif summarise:
                    click.echo(summary(json.loads(value)))
                else:
                    click.echo(printable(value.decode(errors="replace")) if sys.stdout.isatty() else value)
                if (shown := shown + 1) == count:
                    return

    with suppress(KeyboardInterrupt):
        asyncio.run(show())
