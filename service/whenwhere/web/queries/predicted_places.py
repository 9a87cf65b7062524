"""The places of a person's next meeting, as GeoJSON."""

from typing import Literal

from typing_extensions import TypedDict

from whenwhere.errors import UnknownPerson
from whenwhere.messages.outputs import Reason
from whenwhere.runtime.storage.people import StoredPeople
from whenwhere.runtime.storage.store import Store
from whenwhere.web.queries.geojson import Feature, feature


class PredictedPlace(TypedDict):
    rank: int
    """From 1."""
    place_id: str
    name: str | None
    category: str | None
    probability: float
    reason: Reason


class PredictedPlaces(TypedDict):
    """Best first; empty before the person's first meeting."""

    type: Literal["FeatureCollection"]
    features: list[Feature[PredictedPlace]]


def predicted_places(store: Store, user: str) -> PredictedPlaces:
    prediction = StoredPeople(store).prediction(user)
    if not prediction and not store.redis.exists(store.keys.user(user)):
        raise UnknownPerson
    features = [
        feature(
            place["lat"],
            place["lon"],
            PredictedPlace(
                rank=rank,
                place_id=place["place_id"],
                name=place["name"],
                category=place["category"],
                probability=place["probability"],
                reason=place["reason"],
            ),
        )
        for rank, place in enumerate(prediction["where"] if prediction else [], 1)
    ]
    return {"type": "FeatureCollection", "features": features}
