"""The shapes of GeoJSON (RFC 7946) that answers take."""

from typing import Generic, Literal, TypeVar

from typing_extensions import TypedDict

_P = TypeVar("_P")


class PointGeometry(TypedDict):
    type: Literal["Point"]
    coordinates: tuple[float, float]
    """Longitude, then latitude."""


class Feature(TypedDict, Generic[_P]):
    type: Literal["Feature"]
    geometry: PointGeometry
    properties: _P


def feature(lat: float, lon: float, properties: _P) -> Feature[_P]:
    return {"type": "Feature", "geometry": {"type": "Point", "coordinates": (lon, lat)}, "properties": properties}
