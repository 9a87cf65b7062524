"""Input messages: their shapes, their limits, and the checks that every source goes through."""

from collections.abc import Callable
from operator import attrgetter
from typing import Annotated, Any, NamedTuple, NotRequired, TypeAlias, TypeVar

from pydantic import AwareDatetime, Field, StrictInt, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from whenwhere.errors import InvalidMessage
from whenwhere.messages.outputs import iso
from whenwhere.messages.standing import stands

MAX_MESSAGE_BYTES = 65_536
MAX_ID_LENGTH = 256
EARLIEST_S = 86_400.0  # a clock that was never set reads zero
LATEST_S = 4_102_444_800.0  # the year 2100

CAUSES = "empty", "too_large", "not_json", "field", "position", "time", "future", "too_many_friends"


class CheckIn(NamedTuple):
    """A valid check-in. Times are epoch seconds, and an id that was not given is empty."""

    time: float
    user_id: str
    lat: float
    lon: float
    venue_id: str = ""
    area: str = ""

    def message(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if value != ""} | {"time": iso(self.time)}


replay_order = attrgetter("time", "user_id", "lat", "lon", "venue_id", "area")
"""The key by which check-ins are sorted, so that the same ones give the same result however they came."""


class Friendship(NamedTuple):
    user_id: str
    friend_id: str
    active: bool = True
    time: float | None = None

    def message(self) -> dict[str, Any]:
        dated = {} if self.time is None else {"time": iso(self.time)}
        return {"user_id": self.user_id, "friend_id": self.friend_id, "active": self.active} | dated


_Text = Annotated[str, Field(strict=True, max_length=MAX_ID_LENGTH)]
_Id = Annotated[Annotated[_Text, Field(min_length=1)] | StrictInt, Field(union_mode="left_to_right")]
_OptionalId = Annotated[_Text | StrictInt, Field(union_mode="left_to_right")] | None
_Time = Annotated[AwareDatetime, Field(description="ISO 8601 with an offset, or epoch seconds or milliseconds")]


class CheckInMessage(TypedDict):
    """A person was at a position at a time."""

    user_id: _Id
    time: _Time
    lat: Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-90, le=90)]
    lon: Annotated[float, Field(strict=True, allow_inf_nan=False, ge=-180, le=180)]
    venue_id: NotRequired[_OptionalId]
    area: NotRequired[_OptionalId]


@with_config(extra="allow")
class FriendshipMessage(TypedDict):
    """A mutual friendship begins or, with `active` false, ends."""

    user_id: _Id
    friend_id: _Id
    active: NotRequired[bool]
    time: NotRequired[_Time | None]


class ErasureMessage(TypedDict):
    """A person is to be forgotten."""

    user_id: _Id


Raw: TypeAlias = bytes | dict[str, Any] | None
"""A Kafka record's value, or the fields of a row."""


_T = TypeVar("_T")


def _validator(shape: type[_T]) -> Callable[[Raw], _T]:
    validator = TypeAdapter(shape).validator

    def validate(raw: Raw) -> _T:
        message: _T
        try:
            if isinstance(raw, bytes):
                if len(raw) > MAX_MESSAGE_BYTES:
                    raise InvalidMessage("too_large", f"the message is over {MAX_MESSAGE_BYTES} bytes")
                message = validator.validate_json(raw)
            elif raw is None:
                raise InvalidMessage("empty", "the message has a null value")
            else:
                message = validator.validate_python(raw)
        except ValidationError as error:
            raise _explain(error) from None
        return message

    return validate


def _explain(error: ValidationError) -> InvalidMessage:
    first = error.errors(include_url=False)[0]
    if not first["loc"]:
        return InvalidMessage("not_json", f"not a UTF-8 JSON object: {first['msg']}")
    field = str(first["loc"][0])
    reason = first["msg"]
    if field == "lat" and first["type"].endswith("than_equal") and abs(first["input"]) <= 180:
        reason += " (lat and lon look swapped)"
    return InvalidMessage({"lat": "position", "lon": "position", "time": "time"}.get(field, "field"), reason, field)


def _id(value: str | int | None) -> str:
    text = "" if value is None else str(value)
    if len(text) > MAX_ID_LENGTH:
        raise InvalidMessage("field", f"an id is over {MAX_ID_LENGTH} characters")
    return text


_check_in = _validator(CheckInMessage)
_friendship = _validator(FriendshipMessage)
_FRIENDSHIP_FIELDS = set(FriendshipMessage.__annotations__)
_erasure = _validator(ErasureMessage)


def parse_check_in(raw: Raw, latest_s: float = LATEST_S) -> CheckIn:
    """Validate a check-in, which may be dated no later than `latest_s`.

    >>> parse_check_in(b'{"user_id": 42, "time": "2010-10-19T18:55:27-05:00", "lat": 30.2, "lon": -97.8}')
    CheckIn(time=1287532527.0, user_id='42', lat=30.2, lon=-97.8, venue_id='', area='')
    """
    message = _check_in(raw)
    time, lat, lon = message["time"].timestamp(), message["lat"], message["lon"]
    if time > latest_s:
        raise InvalidMessage("future", "is in the future; check the sender's clock", "time")
    if time < EARLIEST_S:
        raise InvalidMessage("time", "is before 2 January 1970; check the sender's clock", "time")
    if not lat and not lon:
        raise InvalidMessage("position", "(0, 0) is a missing fix, not a position", "lat, lon")
    user, venue, area = message["user_id"], message.get("venue_id", ""), message.get("area", "")
    return CheckIn(
        time,
        user if isinstance(user, str) else _id(user),
        lat,
        -180.0 if lon == 180 else lon,
        venue if isinstance(venue, str) else _id(venue),
        area if isinstance(area, str) else _id(area),
    )


def parse_friendship(raw: Raw) -> Friendship:
    message = _friendship(raw)
    time = message.get("time")
    seconds = None if time is None else time.timestamp()
    active = message.get("active", True)
    if others := message.keys() - _FRIENDSHIP_FIELDS:
        active &= stands({name: value for name, value in message.items() if name in others})
    return Friendship(_id(message["user_id"]), _id(message["friend_id"]), active, seconds)


def parse_erasure(raw: Raw) -> str:
    return _id(_erasure(raw)["user_id"])
