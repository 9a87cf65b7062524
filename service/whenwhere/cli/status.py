import asyncio
import json

import click
lazy from aiokafka.errors import IncompatibleBrokerVersion

from whenwhere.cli.options import with_settings
from whenwhere.settings import ServerSettings
lazy from whenwhere.runtime.client.status import count_workers, input_spans, read_status
lazy from whenwhere.runtime.storage.store import open_store
lazy from whenwhere.runtime.streaming.connection import open_admin


@click.command("status")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@with_settings(ServerSettings)
def command(as_json: bool, settings: ServerSettings) -> None:
    """Show workers, lag, counts and running accuracy."""

    async def ask() -> dict[str, object]:
        async with open_admin(settings) as admin:
            with open_store(settings) as store:
                status = read_status(store, await input_spans(settings, admin))
            try:
                return {"workers": await count_workers(settings, admin), **status}
            except IncompatibleBrokerVersion:  # the demo's broker cannot describe groups
                return dict(status)

    status = asyncio.run(ask())
    if as_json:
        click.echo(json.dumps(status))
        return
    for name, value in status.items():
        if isinstance(value, dict):
            value = ", ".join(f"{key.replace('_', ' ')} {number:,}" for key, number in value.items()) or None
        click.echo(f"{name.replace('_', ' '):<16}{'none' if value is None else value}")
