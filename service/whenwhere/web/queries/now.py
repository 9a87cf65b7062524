"""The moment that a question is about."""

import time
from math import isfinite

from whenwhere.errors import InvalidMessage, UserError
from whenwhere.messages.times import EARLIEST_S, LATEST_S, PLAIN_TIMES
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.storage.store import Store

MOMENTS = '"clock", "stream", ISO 8601 with an offset (in a URL, + is %2B), or epoch seconds'


def resolve(moment: str, store: Store) -> float:
    """One of `MOMENTS` in epoch seconds."""
    if moment == "clock":
        return time.time()
    if moment == "stream":
        if not isfinite(stream_time := Progress.load(store).state.clock.time):
            raise UserError("There is no stream time until three people have checked in.")
        return stream_time
    try:
        parsed = PLAIN_TIMES.read(moment)
    except InvalidMessage:
        parsed = None
    if parsed is None:
        raise UserError(f"A time must be {MOMENTS}.")
    if not EARLIEST_S <= parsed <= LATEST_S:
        raise UserError("A time must lie between the years 1981 and 2100.")
    return parsed
