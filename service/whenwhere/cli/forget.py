import click

from whenwhere.cli.options import with_settings
from whenwhere.errors import UserError
from whenwhere.settings import PublisherSettings


@click.command("forget")
@click.argument("user")
@click.option(
    "--wait", type=click.FloatRange(0), default=20, show_default=True, help="Seconds to wait for the workers."
)
@with_settings(PublisherSettings)
def command(user: str, wait: float, settings: PublisherSettings) -> None:
    """Erase a person from all stored state, for good."""
    import asyncio

    from whenwhere.messages.inputs import InvalidMessage, parse_erasure
    from whenwhere.streaming.erasing import erase

    try:
        parse_erasure({"user_id": user})
    except InvalidMessage as error:
        raise UserError(str(error)) from None
    done = asyncio.run(erase(settings, user, wait))
    click.echo("Erased." if done else "The erasure is queued; a worker will apply it before any other input.")
