"""Forecasts as the parts of a prediction message."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import msgspec
import numpy as np

from whenwhere.common.ragged import Ragged
from whenwhere.forecast.model import REASONS, Forecast, TimeForecast
from whenwhere.messages.outputs import HORIZONS_S, Companion, When, Where, iso
from whenwhere.places.names import Names
from whenwhere.places.scheme import Places

_Listed = msgspec.defstruct("Listed", list(Where.__annotations__), gc=False)
"""It is encoded as a `Where` is, and made several times faster."""
_REASONS = np.array(REASONS, object)


def when_message(when: TimeForecast) -> When:
    return {
        "time": iso(round(when.time)),
        "p10": None if when.p10 is None else iso(round(when.p10)),
        "p90": None if when.p90 is None else iso(round(when.p90)),
        "within": None if when.within is None else dict(zip(HORIZONS_S, map(_rounded, when.within), strict=True)),
    }


def where_messages(forecasts: Sequence[Forecast], times: Sequence[float], places: Places, names: Names) -> list[Any]:
    """For each forecast a list that msgspec encodes as one of `Where`, with the names as they were at its time."""
    keys, bounds = Ragged.of([one.places for one in forecasts], np.int64)
    distinct, numbers = np.unique(keys, return_inverse=True)
    described = places.describe_all(distinct := distinct.tolist())
    towns, order = places.towns(distinct), numbers.tolist()
    rows = [(*place[:3], place.name or town, None) for place, town in zip(described, towns, strict=True)]
    shares = np.concatenate([one.probabilities for one in forecasts]).round(5).tolist()
    reasons = _REASONS[np.concatenate([one.reasons for one in forecasts])].tolist()
    listed: list[Any] = list(
        map(_Listed, *np.array(rows, object).reshape(-1, 5)[numbers].T.tolist(), shares, reasons, strict=True)
    )
    if changes := names.changes(distinct):
        for one, number, time in zip(listed, order, np.repeat(times, np.diff(bounds)).tolist(), strict=True):
            for since, venue in changes.get(distinct[number], ()):
                if since <= time:
                    one.name = described[number].name or venue.name or towns[number]
                    one.category = venue.category or None
    return [listed[start:end] for start, end in pairwise(bounds.tolist())]


def with_message(forecast: Forecast) -> list[Companion]:
    return [{"user_id": friend, "probability": _rounded(share)} for friend, share in forecast.companions]


def _rounded(probability: float) -> float:
    """To four decimals, several times faster than `round`."""
    return int(probability * 10_000 + 0.5) / 10_000
