"""A forecast as the parts of a prediction message."""

from whenwhere.forecast.model import REASONS, Forecast, TimeForecast
from whenwhere.messages.outputs import HORIZONS_S, Companion, When, Where, iso
from whenwhere.places.names import Names
from whenwhere.places.scheme import Places


def when_message(when: TimeForecast) -> When:
    return {
        "time": iso(round(when.time)),
        "p10": None if when.p10 is None else iso(round(when.p10)),
        "p90": None if when.p90 is None else iso(round(when.p90)),
        "within": None if when.within is None else dict(zip(HORIZONS_S, map(_rounded, when.within), strict=True)),
    }


def where_message(forecast: Forecast, places: Places, names: Names, time: float) -> list[Where]:
    described, shares = places.describe_all(keys := forecast.places.tolist()), forecast.probabilities.round(5).tolist()
    listed: list[Where] = [
        {
            "place_id": place.place_id,
            "lat": place.lat,
            "lon": place.lon,
            "name": place.name,
            "category": None,
            "probability": share,
            "reason": REASONS[reason],
        }
        for place, share, reason in zip(described, shares, forecast.reasons.tolist(), strict=True)
    ]
    for rank, venue in names.at(time, keys).items():
        listed[rank]["name"], listed[rank]["category"] = (
            listed[rank]["name"] or venue.name or None,
            venue.category or None,
        )
    return listed


def with_message(forecast: Forecast) -> list[Companion]:
    return [{"user_id": friend, "probability": _rounded(share)} for friend, share in forecast.companions]


def _rounded(probability: float) -> float:
    """To four decimals, several times faster than `round`."""
    return int(probability * 10_000 + 0.5) / 10_000
