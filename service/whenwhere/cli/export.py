import json

import click

from whenwhere.cli.arguments import user_id
from whenwhere.cli.options import with_settings
from whenwhere.settings import ErasureSettings
lazy from whenwhere.runtime.storage.store import open_store
lazy from whenwhere.web.queries.export import export


@click.command("export")
@user_id
@with_settings(ErasureSettings)
def command(user: str, settings: ErasureSettings) -> None:
    """Print everything stored about a person, as JSON."""
    with open_store(settings) as store:
        click.echo(json.dumps(export(store, user, settings), indent=2))
