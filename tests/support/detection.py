"""How well meetings were found, where the true ones are known."""

from collections import defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

from whenwhere.messages.outputs import Meeting
from whenwhere.offline.simulation.itineraries import TrueMeeting


class Detection(NamedTuple):
    precision: float
    recall: float
    f1: float


def detection(found: Iterable[Meeting], true: Iterable[TrueMeeting]) -> Detection:
    """Over memberships. Each true one can match one that was found, of the same person and overlapping in time."""
    unmatched = defaultdict[str, list[TrueMeeting]](list)
    for one in true:
        for user in one.members:
            unmatched[user].append(one)
    wanted, given, right = sum(map(len, unmatched.values())), 0, 0
    for meeting in found:
        for member in meeting["members"] if meeting["end"] else ():
            at, end = (datetime.fromisoformat(time or "").timestamp() for time in (member["at"], meeting["end"]))
            own, given = unmatched[member["user_id"]], given + 1
            if match := next((one for one in own if one.start <= end and at <= one.end), None):
                own.remove(match)
                right += 1
    return Detection(right / max(given, 1), right / max(wanted, 1), 2 * right / max(given + wanted, 1))
