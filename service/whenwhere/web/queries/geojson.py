"""The shapes of GeoJSON (RFC 7946) that answers take."""

from typing import Literal

from typing_extensions import TypedDict


class PointGeometry(TypedDict):
    type: Literal["Point"]
    coordinates: tuple[float, float]
    """Longitude, then latitude."""


class Feature[P](TypedDict):
    type: Literal["Feature"]
    geometry: PointGeometry
    properties: P


def feature[P](lat: float, lon: float, properties: P) -> Feature[P]:
    return {"type": "Feature", "geometry": {"type": "Point", "coordinates": (lon, lat)}, "properties": properties}
