"""The moment that a question is about."""

import time
from math import isfinite
from typing import Literal, TypeAlias

from pydantic import AwareDatetime, TypeAdapter, ValidationError

from whenwhere.errors import UserError
from whenwhere.messages.inputs import EARLIEST_S, LATEST_S
from whenwhere.storage.progress import Progress
from whenwhere.storage.store import Store

MOMENT_HELP = '"clock", "stream" (stream time), ISO 8601 with an offset, or epoch seconds.'

Moment: TypeAlias = Literal["clock", "stream"] | AwareDatetime
_parse = TypeAdapter[Moment](Moment).validate_python


def resolve(moment: str, store: Store) -> float:
    """In epoch seconds."""
    try:
        parsed = _parse(moment)
    except ValidationError:
        raise UserError(f"A time must be {MOMENT_HELP}") from None
    if parsed == "clock":
        return time.time()
    if parsed == "stream":
        if not isfinite(stream_time := Progress.load(store).state.clock.time):
            raise UserError("There is no stream time until three people have checked in.")
        return stream_time
    if not EARLIEST_S <= parsed.timestamp() <= LATEST_S:
        raise UserError("A time must lie between 1970 and 2100.")
    return parsed.timestamp()
