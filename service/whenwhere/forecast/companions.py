"""What a person remembers of the friends they have met: a few numbers for each of the latest."""

from whenwhere.forecast.model import Companions

COMPANIONS_KEPT = 24
LAST_SEQ, LAST_MINUTE, MEETINGS = range(3)


def met(companions: Companions, friend: str, at: float, seq: int) -> None:
    """Note that `friend` is at the owner's meeting number `seq`. Noting it again changes nothing."""
    last_seq, _, meetings = companions.get(friend, (-1, 0, 0))
    if seq <= last_seq:
        return
    companions[friend] = [seq, int(at // 60), meetings + 1]
    if len(companions) > COMPANIONS_KEPT:
        del companions[min(companions, key=lambda other: (companions[other], other))]
