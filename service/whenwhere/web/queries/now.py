"""The moment that a question is about."""

import time
from math import isfinite
from typing import Literal

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from whenwhere.errors import UserError
from whenwhere.messages.inputs import EARLIEST_S, LATEST_S
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.storage.store import Store

MOMENTS = '"clock", "stream", ISO 8601 with an offset (in a URL, + is %2B), or epoch seconds'

_parse = TypeAdapter[Literal["clock", "stream"] | AwareDatetime](Literal["clock", "stream"] | AwareDatetime)


def resolve(moment: str, store: Store) -> float:
    """One of `MOMENTS` in epoch seconds."""
    try:
        parsed = _parse.validate_python(moment)
    except ValidationError:
        raise UserError(f"A time must be {MOMENTS}.") from None
    if parsed == "clock":
        return time.time()
    if parsed == "stream":
        if not isfinite(stream_time := Progress.load(store).state.clock.time):
            raise UserError("There is no stream time until three people have checked in.")
        return stream_time
    if not EARLIEST_S <= parsed.timestamp() <= LATEST_S:
        raise UserError("A time must lie between 2 January 1970 and the year 2100.")
    return parsed.timestamp()
