"""What a file cannot say about itself."""

from typing import Literal, NamedTuple, get_args
from zoneinfo import ZoneInfo

from whenwhere.errors import UserError

DateOrder = Literal["dmy", "mdy", "ymd"]


class Dialect(NamedTuple):
    timezone: ZoneInfo | None = None
    """The zone of times that carry none."""
    date_order: DateOrder | None = None
    """How to read 01/02/03."""
    encoding: str = "utf-8"
    """The encoding of text with no byte order mark."""


PLAIN = Dialect()


def make_dialect(timezone: str | None, date_order: DateOrder | None, encoding: str) -> Dialect:
    try:
        zone = None if timezone is None else ZoneInfo(timezone)
    except (KeyError, ValueError, OSError):
        raise UserError(f"unknown time zone {timezone!r}; use a name such as UTC or Europe/Paris") from None
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise UserError(f"unknown encoding {encoding!r}; use a name such as cp1252") from None
    if date_order not in (None, *get_args(DateOrder)):
        raise UserError(f"unknown date order {date_order!r}; use dmy, mdy or ymd")
    return Dialect(zone, date_order, encoding)
