"""What an input cannot say about itself."""

from typing import NamedTuple, get_args
from zoneinfo import ZoneInfo

from whenwhere.errors import UserError
from whenwhere.messages.columns import NO_PATHS, Paths
from whenwhere.settings import DateOrder, InputSettings


class Dialect(NamedTuple):
    timezone: ZoneInfo | None = None
    """The zone of times that carry none."""
    date_order: DateOrder | None = None
    """How to read 01/02/03."""
    encoding: str = "utf-8"
    """The encoding of text with no byte order mark."""
    fields: Paths = NO_PATHS
    friend_fields: Paths = NO_PATHS


PLAIN = Dialect()


def make_dialect(settings: InputSettings, encoding: str = "utf-8") -> Dialect:
    timezone, date_order = settings.timezone, settings.date_order
    try:
        zone = None if timezone is None else ZoneInfo(timezone)
    except KeyError, ValueError, OSError:
        raise UserError(f"unknown time zone {timezone!r}; use a name such as UTC or Europe/Paris") from None
    try:
        "a".encode(encoding)
    except LookupError, ValueError:
        raise UserError(f"unknown encoding {encoding!r}; use a name such as cp1252") from None
    if date_order not in (None, *get_args(DateOrder)):
        raise UserError(f"unknown date order {date_order!r}; use dmy, mdy or ymd")
    return Dialect(zone, date_order, encoding, _paths(settings.fields), _paths(settings.friend_fields))


def _paths(pairs: tuple[str, ...]) -> Paths:
    paths: dict[str, tuple[str, ...]] = {}
    for name, equals, path in (map(str.strip, pair.partition("=")) for pair in pairs):
        if not equals:
            raise UserError(f"a field is mapped as NAME=PATH, as in lat=coords.latitude, and not as {name!r}")
        paths[name] = (*paths.get(name, ()), *filter(None, [path]))
    return paths
