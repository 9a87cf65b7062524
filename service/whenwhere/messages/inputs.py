"""Input messages: their shapes, their limits, and the checks that every source goes through."""

import re
from collections.abc import Callable
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec import Meta
from pydantic_core import from_json

from whenwhere.errors import InvalidMessage
from whenwhere.messages.outputs import iso
from whenwhere.messages.standing import stands
from whenwhere.messages.times import EARLIEST_S, LATEST_S, PLAIN_TIMES, TimeReader

MAX_MESSAGE_BYTES = 65_536
MAX_ID_LENGTH = 256
CAUSES = "empty", "too_large", "not_json", "field", "position", "time", "future", "too_many_friends"
CHECK_IN, FIX = "check_in", "fix"
_KINDS = {None: "", "": "", CHECK_IN: CHECK_IN, FIX: FIX}
_TOO_EARLY = "is before 1981; check the sender's clock, and that an epoch counts seconds or less from 1970"


class CheckIn(msgspec.Struct, array_like=True, frozen=True, order=True, gc=False):
    """A valid check-in or fix. Times are epoch seconds, and what was not given is empty or zero.

    They sort by their fields, so that the same ones give the same result however they came.
    """

    time: float
    user_id: str
    lat: float
    lon: float
    venue_id: str = ""
    area: str = ""
    kind: str = ""
    accuracy_m: float = 0.0
    venue_name: str = ""
    venue_category: str = ""

    def message(self) -> dict[str, Any]:
        given = {name: value for name, value in msgspec.structs.asdict(self).items() if value}
        return given | {"time": iso(self.time), "lat": self.lat, "lon": self.lon}


class Friendship(NamedTuple):
    user_id: str
    friend_id: str
    active: bool = True
    time: float | None = None

    def message(self) -> dict[str, Any]:
        dated = {} if self.time is None else {"time": iso(self.time)}
        return {"user_id": self.user_id, "friend_id": self.friend_id, "active": self.active} | dated


_Id = Annotated[str, Meta(min_length=1, max_length=MAX_ID_LENGTH)] | int
_OptionalId = Annotated[str, Meta(max_length=MAX_ID_LENGTH)] | int | None
_TIME = Meta(description="A date and time with an offset, or an epoch in seconds, milli-, micro- or nanoseconds")


class CheckInMessage(msgspec.Struct, gc=False):
    """A person was at a position at a time."""

    user_id: _Id
    time: Annotated[str | float, _TIME]
    lat: Annotated[float, Meta(ge=-90, le=90)]
    lon: Annotated[float, Meta(ge=-180, le=180)]
    venue_id: _OptionalId = None
    area: _OptionalId = None
    kind: Annotated[str | None, Meta(extra_json_schema={"enum": list(_KINDS)})] = None
    accuracy_m: Annotated[float, Meta(ge=0, le=4e7)] | None = None
    venue_name: str | int | None = None
    venue_category: str | int | None = None


class FriendshipMessage(msgspec.Struct, gc=False):
    """A mutual friendship begins or, with `active` false, ends."""

    user_id: _Id
    friend_id: _Id
    active: bool = True
    time: Annotated[str | float | None, _TIME] = None


class _PlainFriendship(FriendshipMessage, forbid_unknown_fields=True):
    """With no other field, which might deny it."""


class ErasureMessage(msgspec.Struct):
    """A person is to be forgotten."""

    user_id: _Id


type Raw = bytes | dict[str, Any] | None
"""A Kafka record's value, or the fields of a row."""
_decode_check_in = msgspec.json.Decoder(CheckInMessage).decode
_decode_friendship = msgspec.json.Decoder(_PlainFriendship).decode
_FRIENDSHIP_FIELDS = {"user_id", "friend_id", "time"}
_PROBLEM = re.compile(r"Object missing required field `(\w+)`|(.*) - at `\$\.(\w+)`")
_CAUSES = {"lat": "position", "lon": "position", "accuracy_m": "position", "time": "time"}


def fields_of(raw: Raw) -> dict[str, Any]:
    if raw is None:
        raise InvalidMessage("empty", "the message has a null value")
    if not isinstance(raw, bytes):
        return raw
    if len(raw) > MAX_MESSAGE_BYTES:
        raise InvalidMessage("too_large", f"the message is over {MAX_MESSAGE_BYTES} bytes")
    try:
        # Unlike msgspec it takes the NaN that Python's own encoder writes, which may stand in a field of no interest.
        fields = from_json(raw)
    except ValueError as error:
        raise InvalidMessage("not_json", f"not a UTF-8 JSON object: {error}") from None
    if not isinstance(fields, dict):
        raise InvalidMessage("not_json", "not a JSON object")
    return fields


def missing(field: str, flag: str) -> InvalidMessage:
    return InvalidMessage(_CAUSES.get(field, "field"), f"is missing; say where it is with {flag} {field}=PATH", field)


def _decoded[T](raw: Raw, decode: Callable[[bytes], T]) -> T | None:
    """The quick way for a faultless message. None leaves it to the way that can say what is wrong."""
    try:
        return decode(raw) if type(raw) is bytes and len(raw) <= MAX_MESSAGE_BYTES else None
    except ValueError, RecursionError:
        return None


def _checked[T](fields: dict[str, Any], shape: type[T], flag: str = "") -> T:
    try:
        return msgspec.convert(fields, shape)
    except msgspec.ValidationError as error:
        absent, reason, field = found.groups() if (found := _PROBLEM.fullmatch(str(error))) else ("", str(error), "")
    if absent:
        raise missing(absent, flag) if flag else InvalidMessage("field", "is missing", absent)
    if isinstance(value := fields.get(field), int | float) and field == "lat" and 90 < abs(value) <= 180:
        raise Swapped("position", "is beyond a pole (lat and lon look swapped)", field)
    raise InvalidMessage(_CAUSES.get(field, "field"), reason.replace("`", "").lower(), field)


class Swapped(InvalidMessage):
    pass


def _id(value: str | int) -> str:
    if len(text := str(value)) > MAX_ID_LENGTH:
        raise InvalidMessage("field", f"an id is over {MAX_ID_LENGTH} characters")
    return text


def parse_check_in(raw: Raw, latest_s: float = LATEST_S, times: TimeReader = PLAIN_TIMES) -> CheckIn:
    """Validate a check-in, which may be dated no later than `latest_s`.

    >>> parse_check_in(b'{"user_id": 42, "time": "2010-10-19T18:55:27-05:00", "lat": 30.2, "lon": 0}').message()
    {'time': '2010-10-19T23:55:27Z', 'user_id': '42', 'lat': 30.2, 'lon': 0.0}
    """
    message = _decoded(raw, _decode_check_in) or _checked(fields_of(raw), CheckInMessage, "--field")
    time, lat, lon, kind = times.read(message.time), message.lat, message.lon, _KINDS.get(message.kind)
    if time is None:
        raise missing("time", "--field")
    if time > latest_s:
        raise InvalidMessage("future", "is in the future; check the sender's clock", "time")
    if time < EARLIEST_S:
        raise InvalidMessage("time", _TOO_EARLY, "time")
    if not lat and not lon:
        raise InvalidMessage("position", "(0, 0) is a missing fix, not a position", "lat, lon")
    if kind is None:
        raise InvalidMessage("field", "should be check_in or fix; --field kind= passes it over", "kind")
    user, venue, area = message.user_id, message.venue_id, message.area
    name, category = message.venue_name, message.venue_category
    return CheckIn(
        time,
        user if type(user) is str else _id(user),
        lat,
        -180.0 if lon == 180 else lon,
        "" if venue is None else venue if type(venue) is str else _id(venue),
        "" if area is None else _id(area),
        kind,
        message.accuracy_m or 0.0,
        "" if name is None else str(name)[:MAX_ID_LENGTH],
        "" if category is None else str(category)[:MAX_ID_LENGTH],
    )


def parse_friendship(raw: Raw, times: TimeReader = PLAIN_TIMES) -> Friendship:
    message = _decoded(raw, _decode_friendship) or _friendship_among_others(fields_of(raw))
    time = None if message.time is None else times.read(message.time, need_clock=False)
    # An ending that is dated too early would lose to the friendship's beginning.
    if time is not None and time < EARLIEST_S and not message.active:
        raise InvalidMessage("time", _TOO_EARLY, "time")
    user, friend = message.user_id, message.friend_id
    fields = (
        user if type(user) is str else _id(user),
        friend if type(friend) is str else _id(friend),
        message.active,
        time,
    )
    return tuple.__new__(Friendship, fields)  # several times faster than calling the class


def _friendship_among_others(fields: dict[str, Any]) -> FriendshipMessage:
    others = {name: value for name, value in fields.items() if name not in _FRIENDSHIP_FIELDS and name != "active"}
    if type(active := fields.get("active", True)) is not bool:
        others["active"], active = "unclear" if active in (None, "") else active, True
    return _checked(fields | {"active": active and (not others or stands(others))}, FriendshipMessage, "--friend-field")


def parse_erasure(raw: Raw) -> str:
    user = _id(_checked(fields_of(raw), ErasureMessage).user_id)
    if user != user.encode(errors="replace").decode():
        raise InvalidMessage("field", "is not valid Unicode", "user_id")
    return user
