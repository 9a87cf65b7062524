"""What the demo plays: a simulated city, or the user's files."""

from collections.abc import Iterable
from itertools import chain
from typing import NamedTuple

from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.times import LATEST_S
from whenwhere.offline.simulation.world import World

_HISTORY = 25_000
"""Check-ins that are sent at once, so that forecasts have something to go on."""
_PEOPLE = 500
_YEAR_S = 365 * 86_400


class Script(NamedTuple):
    description: str
    friendships: Iterable[Friendship]
    check_ins: Iterable[CheckIn]
    history: int
    """How many of the check-ins go before the paced part."""
    someone: str
    """A person to show how to look one up."""


def simulated_city(now: float) -> Script:
    """It starts a year back, so that it can outrun the clock for hours before it reaches the present."""
    world = World(_PEOPLE, sociability=6, venue_names=True)
    return Script(
        f"a simulated city of {_PEOPLE} people",
        chain.from_iterable(world.friendships()),
        chain.from_iterable(world.check_ins(now - _YEAR_S, LATEST_S)),
        _HISTORY,
        "42",
    )


def from_files(name: str, check_ins: list[CheckIn], friendships: list[Friendship]) -> Script:
    return Script(name, friendships, check_ins, min(_HISTORY, len(check_ins) // 2), check_ins[0].user_id)
