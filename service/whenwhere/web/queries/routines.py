"""A person's routines: the meetings that recur at one place and local time."""

from datetime import datetime
from typing import Literal

import numpy as np
from typing_extensions import TypedDict

from whenwhere.forecast.routines import next_turns
from whenwhere.messages.outputs import iso
from whenwhere.places.local_time import time_at, utc_offset_s, zone_of
from whenwhere.places.scheme import Places
from whenwhere.runtime.storage.progress import Progress
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import ModelSettings
from whenwhere.web.queries.forecast import learned_model
from whenwhere.web.queries.named_places import NamedPlace, named_places
from whenwhere.web.queries.person import recent_history

_DAYS = "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"
_FORTNIGHT = 14


class Routine(NamedPlace):
    days: list[str]
    """Of the week, from "Mon" to "Sun"."""
    every_weeks: Literal[1, 2]
    local_time: str
    """HH:MM at the place."""
    next: str
    """Its next turn. One that was due in the last two hours may still come."""
    probability: float
    """That they meet at that turn."""


class PersonRoutines(TypedDict):
    user_id: str
    routines: list[Routine]
    """The surest first."""


def routines(store: Store, places: Places, settings: ModelSettings, user: str, now: float) -> PersonRoutines:
    history = recent_history(store, user)
    here, now = int(history[-1]["place"]), max(now, float(history[-1]["time"]))
    model = learned_model(store, settings, Progress.load(store))
    found = model.routines(history, now, utc_offset_s(now, zone_of(here)), here).found
    found = found[np.argsort(-found["chance"], kind="stable")]
    named = named_places(store, places, found["place"].tolist())
    return {
        "user_id": user,
        "routines": list(map(_routine, found, named, next_turns(found)[:, 0].tolist(), strict=True)),
    }


def _routine(routine: np.void, place: NamedPlace, next_h: float) -> Routine:
    zone = zone_of(int(routine["place"]))
    turn = datetime.fromtimestamp(60 * round(time_at(next_h, zone) / 60), zone)
    # Around midnight, the usual hour can fall on the day before or after the routine's own.
    shift = turn.weekday() - int(routine["next_day"])
    days = [(day + shift) % 7 for day in range(_FORTNIGHT) if routine["days"] >> day & 1]
    return {
        **place,
        "days": [_DAYS[day] for day in sorted(set(days))],
        "every_weeks": 2 if len(days) == len(set(days)) else 1,
        "local_time": f"{turn:%H:%M}",
        "next": iso(turn.timestamp()),
        "probability": round(float(routine["chance"]), 4),
    }
