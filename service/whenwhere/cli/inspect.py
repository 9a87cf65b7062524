import json
import sys
from collections.abc import Iterator

import click

from whenwhere.cli.arguments import user_id
from whenwhere.cli.options import with_settings
from whenwhere.settings import ServerSettings
lazy from whenwhere.runtime.client.following import printable
lazy from whenwhere.runtime.storage.store import open_store
lazy from whenwhere.web.queries.now import resolve
lazy from whenwhere.web.queries.person import PersonState, person_state

_LISTED = 5


@click.command("inspect")
@user_id
@click.option(
    "--now",
    metavar="TIME",
    default="clock",
    show_default=True,
    help='"clock", "stream" (stream time, for old data), ISO 8601 with an offset, or epoch seconds.',
)
@click.option("--json", "as_json", is_flag=True, help="Print everything as one JSON object, as when piped.")
@with_settings(ServerSettings)
def command(user: str, now: str, as_json: bool, settings: ServerSettings) -> None:
    """Show one person's state and prediction as of now."""
    with open_store(settings) as store:
        state = person_state(store, user, resolve(now, store))
    if as_json or not sys.stdout.isatty():
        click.echo(json.dumps(state))
        return
    for label, text in _rows(state):
        click.echo(f"{label:<16}{text}")


def _rows(state: PersonState) -> Iterator[tuple[str, str]]:
    seen, measures = state["last_seen"], state["predictability"]
    yield "person", printable(state["user_id"])
    yield "now", state["now"]
    yield "last seen", f"{seen['time']} near {seen['lat']}, {seen['lon']} ({state['time_zone']})"
    yield "check-ins", f"{measures['visits']:,}, with a real entropy of {measures['real_entropy']:.2f} bits"
    if not (prediction := state["prediction"]):
        yield "meetings", "none yet, so there is no prediction"
        return
    when = prediction["when"]
    last = "".join(f", the last at {meeting['time']}" for meeting in state["recent_meetings"][-1:])
    yield "meetings", f"{prediction['seq']:,}{last}"
    yield "next meeting", when["time"] + (f" (80% from {when['p10']} to {when['p90']})" if when["p10"] else "")
    if when["within"]:
        yield "within", ", ".join(f"{horizon} {chance:.0%}" for horizon, chance in when["within"].items())
    for rank, place in enumerate(prediction["where"][:_LISTED]):
        name = printable(place["name"] or place["place_id"])
        text = f"{place['probability']:>4.0%}  {name} at {place['lat']}, {place['lon']} ({place['reason']})"
        yield "" if rank else "where", text
    for rank, friend in enumerate(prediction["with"][:_LISTED]):
        yield "" if rank else "with", f"{friend['probability']:>4.0%}  {printable(friend['user_id'])}"
