"""What a person remembers of the friends they meet most: two small integers each.

A tie's strength is the number of meetings shared, each halving in weight as the owner has further ones. It is
stored as a *standing*, the meeting number at which the strength will have fallen to one, so that standings
compare directly and none needs updating while the friend is absent.
"""

from math import log2

from numba.extending import register_jitable

from whenwhere.forecast.model import Companions

COMPANIONS_KEPT = 16
HALF_LIFE_MEETINGS = 8
NEVER_MET = [-1000.0, 0.0]
"""An entry is [standing, number of the last meeting shared]."""

_STEPS_PER_MEETING = 16


@register_jitable
def strength(standing: float, seq: float) -> float:
    """A tie's strength as of the owner's meeting number `seq`."""
    return float(2.0 ** ((standing / _STEPS_PER_MEETING - seq) / HALF_LIFE_MEETINGS))


def met(companions: Companions, friend: str, seq: int) -> None:
    """Note that `friend` is at the owner's meeting number `seq`. Noting it again changes nothing."""
    standing, last_seq = companions.get(friend, NEVER_MET)
    if seq <= last_seq:
        return
    lead = HALF_LIFE_MEETINGS * log2(1 + strength(standing, seq))
    companions[friend] = [round((seq + lead) * _STEPS_PER_MEETING), seq]
    if len(companions) > COMPANIONS_KEPT:
        del companions[min(zip(companions.values(), companions, strict=True))[1]]


def closest(companions: Companions, friends: list[str], count: int) -> list[str]:
    """The strongest ties first, then friends not yet met, up to `count` in all."""
    chosen = sorted(companions, key=companions.__getitem__, reverse=True)[:count]
    if spare := count - len(chosen):
        chosen += [friend for friend in friends[:count] if friend not in companions][:spare]
    return chosen
