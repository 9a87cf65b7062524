"""What a person remembers of the friends they meet most: three integers each.

A tie's strength is the number of meetings shared, each halving in weight as the owner has further ones. It is
stored as a *standing*, the meeting number at which the strength will have fallen to one, so that standings
compare directly and none needs updating while the friend is absent.
"""

from math import log2
from operator import attrgetter

import msgspec
from numba.extending import register_jitable

COMPANIONS_KEPT = 16
HALF_LIFE_MEETINGS = 8
MEETINGS_REMEMBERED = 62
_REMEMBERED = (1 << MEETINGS_REMEMBERED) - 1


class Tie(msgspec.Struct, array_like=True, frozen=True, gc=False):
    standing: float
    last_seq: float
    """The number of the last meeting shared."""
    shared: int = 1
    """A bit for that meeting, and one for each before it."""

    def shared_by(self, seq: int) -> int:
        return int(shifted(self.shared, self.last_seq, seq))

    def was_at(self, seq: int) -> bool:
        return seq <= self.last_seq and bool(self.shared >> int(self.last_seq) - seq & 1)


type Companions = dict[str, Tie]

NEVER_MET = Tie(standing=-1000, last_seq=0, shared=0)
_STEPS_PER_MEETING = 16
_closeness = attrgetter("standing", "last_seq")


@register_jitable
def shifted(shared: int, last_seq: float, seq: int) -> int:
    """A tie's bits as from a later meeting."""
    return shared << min(seq - int(last_seq), MEETINGS_REMEMBERED) & _REMEMBERED


@register_jitable
def strength(standing: float, seq: float) -> float:
    """A tie's strength as of the owner's meeting number `seq`."""
    return float(2.0 ** ((standing / _STEPS_PER_MEETING - seq) / HALF_LIFE_MEETINGS))


def met(companions: Companions, friend: str, seq: int) -> None:
    """Note that `friend` is at the owner's meeting number `seq`. Noting it again changes nothing."""
    tie = companions.get(friend, NEVER_MET)
    if seq <= tie.last_seq:
        return
    lead = HALF_LIFE_MEETINGS * log2(1 + strength(tie.standing, seq))
    companions[friend] = Tie(
        standing=round((seq + lead) * _STEPS_PER_MEETING), last_seq=seq, shared=tie.shared_by(seq) | 1
    )
    if len(companions) > COMPANIONS_KEPT:
        del companions[min(companions, key=lambda other: (_closeness(companions[other]), other))]


def closest_first(companions: Companions) -> list[str]:
    closeness = dict(zip(companions, map(_closeness, companions.values()), strict=True))
    return sorted(closeness, key=closeness.__getitem__, reverse=True)
