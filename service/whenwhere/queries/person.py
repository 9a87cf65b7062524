"""A person's state as of now."""

from functools import cache
from math import ceil
from typing import Any, Literal

import msgspec
from typing_extensions import TypedDict

from whenwhere.engine.people import Memory
from whenwhere.engine.prediction import make_model, when_message
from whenwhere.errors import UserError
from whenwhere.forecast.model import Model
from whenwhere.forecast.weights import load_weights
from whenwhere.messages.outputs import Predictability, Prediction, iso
from whenwhere.settings import ModelSettings
from whenwhere.storage.store import Store


class UnknownPerson(UserError):
    def __init__(self) -> None:
        super().__init__("Nothing is stored under that id: no check-in yet, or erased, or idle for too long.")


class PersonState(TypedDict):
    """What is known of a person, given that they have had no meeting since their last one."""

    user_id: str
    now: str
    """The time asked about, or their last meeting if that is later."""
    prediction: Prediction | None
    """Null before their first meeting. Its `when` lies after `now`, and `within` counts from `now`."""
    predictability: Predictability
    filter: dict[str, Any] | None
    """The model's stored state. Its fields depend on the model."""


def person_state(store: Store, user: str, now: float) -> PersonState:
    stored = store.redis.hgetall(store.keys.user(user))
    if b"predictability" not in stored:
        raise UnknownPerson
    prediction, state, predictability = (
        msgspec.json.decode(stored.get(field, b"null"))
        for field in (b"prediction", b"filter", b"predictability")
    )
    # Forecasts are rounded to the second, which must not take one to before `now`.
    now = ceil(now)
    if prediction:
        at = msgspec.json.decode(stored[b"memory"], type=Memory).at
        now = max(now, at)
        prediction["when"] = when_message(_model(prediction["model"]).remaining(state, at, now))
    return {
        "user_id": user,
        "now": iso(now),
        "prediction": prediction,
        "predictability": predictability,
        "filter": state,
    }


@cache
def _model(name: Literal["adaptive", "paper"]) -> Model:
    """The model that made the state, whatever this process is set to. `remaining` reads no weights."""
    return make_model(ModelSettings.model_construct(model=name), load_weights(None))
