"""Output messages. They are plain dictionaries, typed so that pydantic can check and describe them."""

from datetime import UTC, datetime
from hashlib import blake2b
from typing import Literal, NotRequired

import msgspec
from typing_extensions import TypedDict

HORIZONS_S = {"1h": 3600, "24h": 86_400, "7d": 604_800}
"""The keys of `within`."""


def iso(time_s: float) -> str:
    """
    >>> iso(1287532527), iso(1287532527.25)
    ('2010-10-19T23:55:27Z', '2010-10-19T23:55:27.250000Z')
    """
    text: str = msgspec.to_builtins(datetime.fromtimestamp(time_s, UTC))
    return text


Reason = Literal["habit", "recent", "friends", "nearby"]
Cause = Literal["meeting", "friends", "moved", "due"]
MeetingStatus = Literal["started", "joined", "ended"]


class Member(TypedDict):
    user_id: str
    at: str


class Meeting(TypedDict):
    """A meeting started, was joined (`members` lists the newcomers) or ended."""

    meeting_id: str
    status: MeetingStatus
    start: str
    end: str | None
    lat: float
    lon: float
    place_id: str
    name: str | None
    category: str | None
    members: list[Member]


class When(TypedDict):
    """`time`, `p10` and `p90` assume that the person meets again; `within` does not."""

    time: str
    p10: str | None
    p90: str | None
    within: dict[str, float] | None


class Where(TypedDict):
    place_id: str
    lat: float
    lon: float
    name: str | None
    category: str | None
    probability: float
    reason: Reason


class Companion(TypedDict):
    user_id: str
    probability: float


class ExpectedAccuracy(TypedDict):
    mean: float
    std: float


class Predictability(TypedDict):
    visits: int
    random_entropy: float
    uncorrelated_entropy: float
    real_entropy: float
    fano_bound: float
    markov_accuracy: float | None
    expected_accuracy: ExpectedAccuracy | None


Prediction = TypedDict(
    "Prediction",
    {
        "id": str,
        "user_id": str,
        "seq": int,
        "revision": int,
        "cause": Cause,
        "as_of": str,
        "meeting_id": str,
        "model": str,
        "weights": str,
        "when": When,
        "where": list[Where],
        "with": list[Companion],
        "predictability": Predictability,
    },
)


WindowForecast = TypedDict(
    "WindowForecast",
    {
        "user_id": str,
        "friend_id": str | None,
        "from": str,
        "to": str,
        "probability": float,
        "where": list[Where],
        "with": list[Companion],
    },
)
_WITHOUT_ID = b'{"id":"'


def identified(prediction: Prediction, generation: bytes) -> bytes:
    """As JSON, with a digest of all the rest in its `id`, which comes first and empty. No other content can have it."""
    text = msgspec.json.encode(prediction)
    return _WITHOUT_ID + blake2b(text, digest_size=16, key=generation).hexdigest().encode() + text[len(_WITHOUT_ID) :]


class Source(TypedDict):
    topic: NotRequired[str]
    partition: NotRequired[int]
    offset: NotRequired[int]
    file: NotRequired[str]
    line: NotRequired[int]


class Rejection(TypedDict):
    """An input that was not used, and why. `input` is its start."""

    reason: str
    cause: str
    source: Source
    input: str


def rejection(cause: str, reason: str, source: Source, raw: bytes | None) -> Rejection:
    start = (raw or b"")[:200].decode(errors="replace")
    return {"reason": reason, "cause": cause, "source": source, "input": start}
