import click

from whenwhere.cli.options import with_settings
from whenwhere.settings import ServerSettings


@click.command("inspect")
@click.argument("user")
@click.option(
    "--now",
    metavar="TIME",
    default="clock",
    show_default=True,
    help='"clock", "stream" (stream time, for old data), ISO 8601 with an offset, or epoch seconds.',
)
@with_settings(ServerSettings)
def command(user: str, now: str, settings: ServerSettings) -> None:
    """Show one person's state and prediction as of now."""
    import json

    from whenwhere.queries.now import resolve
    from whenwhere.queries.person import person_state
    from whenwhere.storage.store import open_store

    with open_store(settings) as store:
        state = person_state(store, user, resolve(now, store))
    click.echo(json.dumps(state))
