"""A person's state as of now."""

from functools import cache
from math import ceil
from typing import Any, Literal

import msgspec
import numpy as np
from typing_extensions import TypedDict

from whenwhere.common.arrays import Records
from whenwhere.errors import UnknownPerson
from whenwhere.forecast.history import MEETING, RECORD, tidy
from whenwhere.forecast.model import Model
from whenwhere.forecast.weights import load_weights
from whenwhere.forecast.wording import when_message
from whenwhere.messages.outputs import Predictability, Prediction, iso
from whenwhere.places.keys import centre
from whenwhere.places.local_time import zone_of
from whenwhere.predictor.predictor import make_model
from whenwhere.runtime.storage.meta import stored_layout
from whenwhere.runtime.storage.people import StoredPeople
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import ModelSettings
from whenwhere.web.queries.named_places import venue_names

RECORDS_READ = 1500
RECENT_MEETINGS = 20


class Sighting(TypedDict):
    """A time, and the centre of a place."""

    time: str
    lat: float
    lon: float
    name: str | None
    """Of the venue, or of a cell's best-known public one."""


class PersonState(TypedDict):
    """What is known of a person, given that they have had no meeting since their last one."""

    user_id: str
    now: str
    """The time asked about, or that of their last meeting if it is later."""
    last_seen: Sighting
    time_zone: str
    """Where they were last seen."""
    recent_meetings: list[Sighting]
    """Oldest first."""
    prediction: Prediction | None
    """Null before their first meeting. Its `when` is never before `now`, and `within` counts from `now`."""
    predictability: Predictability
    filter: dict[str, Any] | None
    """The model's stored state. Its fields depend on the model."""


def recent_history(store: Store, user: str) -> Records:
    [log] = StoredPeople(store).histories([user], RECORDS_READ * RECORD.itemsize)
    if not log:
        raise UnknownPerson
    return tidy(log, RECORDS_READ)


def person_state(store: Store, user: str, now: float) -> PersonState:
    history = recent_history(store, user)
    people = StoredPeople(store)
    [person], prediction = people.people([user]), people.prediction(user)
    if not (measured := store.redis.hget(store.keys.user(user), "predictability")):
        raise UnknownPerson
    predictability, state, at = msgspec.json.decode(measured), person.filter, person.memory.at
    # Forecasts are rounded to the second, which must not take one to before `now`.
    now = ceil(max(now, at))
    if prediction:
        model = _model(stored_layout(store.redis, store.keys)["model"])
        prediction["when"] = when_message(model.remaining(state, at, now))
    records = np.append(history[history["flags"] & MEETING > 0][-RECENT_MEETINGS:], history[-1:])
    names = venue_names(store, records["place"].tolist())
    *meetings, last_seen = (_sighting(record, names) for record in records)
    return {
        "user_id": user,
        "now": iso(now),
        "last_seen": last_seen,
        "time_zone": str(zone_of(int(history[-1]["place"]))),
        "recent_meetings": meetings,
        "prediction": prediction,
        "predictability": predictability,
        "filter": state or None,
    }


def _sighting(record: np.void, names: dict[int, str]) -> Sighting:
    lat, lon = centre(place := int(record["place"]))
    return {"time": iso(int(record["time"])), "lat": round(lat, 5), "lon": round(lon, 5), "name": names.get(place)}


@cache
def _model(name: Literal["adaptive", "paper"]) -> Model:
    """Any weights will do, as `remaining` reads only the person's state."""
    return make_model(ModelSettings.model_construct(model=name), load_weights(None))
