"""Which of a person's friends a model may read."""

from math import inf

from whenwhere.forecast.company.ties import Companions, closest_first

LOOKED_AT = 128
"""Of the friends not yet met. Of more, an even sample."""


def looked_at(friends: list[str], companions: Companions, count: int | None) -> list[str]:
    """Those already met and then, if they are fewer than `count`, the friends to choose the rest from."""
    others = [friend for friend in friends if friend not in companions] if len(companions) < (count or inf) else []
    return closest_first(companions) + others[:: len(others) // (LOOKED_AT + 1) + 1 if count else 1]
