"""Events in the shapes that apps have, through one mapping."""

import json
from base64 import b64encode

import pytest
import shapely

from whenwhere import Engine
from whenwhere.errors import InvalidMessage, UserError
from whenwhere.messages.cells import TopicReader
from whenwhere.messages.dialect import make_dialect
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.friendships import read_friendships
from whenwhere.settings import InputSettings

ANA = CheckIn(1715970600.0, "ana", 48.8566, 2.3522)
POINT = shapely.Point(2.3522, 48.8566)
GEOJSON = {"type": "Point", "coordinates": [2.3522, 48.8566, 35]}
OWN = {"user_id": "ana", "time": "2024-05-17 18:30:00+00"}
SHAPES = {
    "other names": (
        {"userId": "ana", "at": 1715970600000000, "lat": "48.8566", "lng": 2.3522},
        "user_id=userId,time=at,lon=lng",
    ),
    "nested": (
        OWN | {"coords": {"latitude": 48.8566, "longitude": 2.3522}},
        "lat=coords.latitude,lon=coords.longitude",
    ),
    "a list": (OWN | {"at": [48.8566, 2.3522]}, "lat=at.0,lon=at.1"),
    "the wrong way round": (OWN | {"lat": 2.3522, "lon": 48.8566}, "lat=lon,lon=lat"),
    "GeoJSON": (
        {"type": "Feature", "geometry": GEOJSON, "properties": OWN},
        "point=geometry,user_id=properties.user_id,time=properties.time",
    ),
    "WKT": (OWN | {"geom": "SRID=4326;POINT(2.3522 48.8566)"}, "point=geom"),
    "WKB": (OWN | {"geom": shapely.to_wkb(shapely.set_srid(POINT, 4326), hex=True, include_srid=True)}, "point=geom"),
    "Debezium": (
        {"payload": {"op": "c", "after": OWN | {"geom": {"wkb": b64encode(POINT.wkb).decode(), "srid": 4326}}}},
        "user_id=payload.after.user_id,time=payload.after.time,point=payload.after.geom",
    ),
    "CloudEvents with JSON as text": (
        {"specversion": "1.0", "time": OWN["time"], "subject": "ana", "data": json.dumps({"where": GEOJSON})},
        "user_id=subject,point=data.where",
    ),
    "a kind of its own": (OWN | {"lat": 48.8566, "lon": 2.3522, "kind": "photo"}, "kind="),
}


def from_topic(message, fields=""):
    return TopicReader(make_dialect(InputSettings(fields=fields or ()))).check_ins(2e9)(json.dumps(message).encode())


@pytest.mark.parametrize(("message", "fields"), SHAPES.values(), ids=SHAPES)
def test_one_mapping_serves_a_topic_a_file_and_python(message, fields, tmp_path):
    (path := tmp_path / "events").write_text(json.dumps(message))
    assert from_topic(message, fields) == ANA
    assert read_check_ins(path, make_dialect(InputSettings(fields=fields))) == ([ANA], [])
    engine = Engine(fields=dict(pair.split("=") for pair in fields.split(",")))
    assert (engine.feed(message).rejections, list(engine.predictability())) == ([], ["ana"])


def test_a_mapped_topic_still_takes_what_publish_sends():
    assert from_topic(ANA.message(), SHAPES["Debezium"][1]) == ANA


def test_an_envelopes_own_time_does_not_stand_in_for_a_missing_one():
    with pytest.raises(InvalidMessage, match="time: is missing"):
        from_topic(OWN | {"data": {"where": GEOJSON}}, "point=data.where,time=data.time")


def test_no_name_is_guessed_on_a_topic():
    with pytest.raises(InvalidMessage, match="--field user_id=PATH"):
        from_topic({"userId": "ana", "time": 1715970600, "lat": 48.8566, "lon": 2.3522})


@pytest.mark.parametrize(
    "point", ["POINT EMPTY", "LINESTRING(1 2, 3 4)", "SRID=3857;POINT(1 2)", "01", 7, {"type": "Polygon"}, "(" * 9999]
)
def test_what_is_no_point_in_degrees_is_refused(point):
    with pytest.raises(InvalidMessage, match="point: is not"):
        from_topic(OWN | {"geom": point}, "point=geom")


@pytest.mark.parametrize(("fields", "words"), [("latitude=y", "no field 'latitude'"), ("lat", "NAME=PATH")])
def test_a_wrong_mapping_is_refused(fields, words):
    with pytest.raises(UserError, match=words):
        from_topic(OWN, fields)


@pytest.mark.parametrize(
    ("event", "active"),
    [
        ({"before": None, "after": {"a": 1, "b": 2, "status": "accepted"}}, True),
        ({"before": {"a": 1, "b": 2}, "after": {"a": 1, "b": 2, "status": "blocked"}}, False),
        ({"before": {"a": 1, "b": 2, "status": "accepted"}, "after": None}, False),
    ],
)
def test_a_change_event_can_end_a_friendship(event, active):
    paths = "user_id=after.a,user_id=before.a,friend_id=after.b,friend_id=before.b"
    dialect, expected = make_dialect(InputSettings(friend_fields=paths)), Friendship("1", "2", active)
    assert TopicReader(dialect).friendships()(json.dumps(event).encode()) == expected
    assert read_friendships(event, dialect) == ([expected], [])
