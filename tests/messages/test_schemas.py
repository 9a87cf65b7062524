import json

import pytest
from click.testing import CliRunner
from jsonschema import Draft202012Validator

from whenwhere import Engine, EngineSettings
from whenwhere.cli import main
from whenwhere.errors import InvalidMessage
from whenwhere.messages.inputs import parse_check_in, parse_erasure, parse_friendship
from whenwhere.messages.schemas import schemas

VALIDATORS = {topic: Draft202012Validator(schema) for topic, schema in schemas().items()}
PARSERS = {"checkins": parse_check_in, "friendships": parse_friendship, "erasures": parse_erasure}
CHECK_IN = {"user_id": "42", "time": "2010-10-19T23:55:27Z", "lat": 30.2, "lon": -97.8}
FRIENDSHIP = {"user_id": "42", "friend_id": 7}


def test_the_published_schemas_are_current(tmp_path, pytestconfig):
    CliRunner().invoke(main, ["schemas", "--out", str(tmp_path)], catch_exceptions=False)
    written, published = (
        {path.name: json.loads(path.read_text()) for path in folder.iterdir()}
        for folder in (tmp_path, pytestconfig.rootpath / "docs" / "schemas")
    )
    assert written == published, "run `whenwhere schemas --out docs/schemas`"
    for schema in published.values():
        Draft202012Validator.check_schema(schema)


@pytest.mark.parametrize(
    ("topic", "message"),
    [
        ("checkins", CHECK_IN),
        ("checkins", CHECK_IN | {"user_id": 42, "time": 1287532527, "venue_id": 5, "unknown": []}),
        ("checkins", CHECK_IN | {"time": 1287532527000.5, "lat": 30, "venue_id": None, "area": "tx"}),
        ("friendships", FRIENDSHIP),
        ("friendships", FRIENDSHIP | {"active": False, "time": 1287532527}),
        ("erasures", {"user_id": 42}),
    ],
)
def test_schema_and_service_accept(topic, message):
    VALIDATORS[topic].validate(message)
    parsed = PARSERS[topic](json.dumps(message).encode())
    assert getattr(parsed, "user_id", parsed) == "42"


@pytest.mark.parametrize(
    ("topic", "message"),
    [
        ("checkins", CHECK_IN | {"lat": 91}),
        ("checkins", CHECK_IN | {"lon": "1"}),
        ("checkins", CHECK_IN | {"time": None}),
        ("checkins", CHECK_IN | {"user_id": "x" * 257}),
        ("friendships", {"user_id": "42"}),
        ("erasures", {"user_id": ""}),
    ],
)
def test_schema_and_service_refuse(topic, message):
    assert not VALIDATORS[topic].is_valid(message)
    with pytest.raises(InvalidMessage):
        PARSERS[topic](json.dumps(message).encode())


@pytest.mark.parametrize("model", ["adaptive", "paper"])
def test_real_outputs_are_valid(model):
    engine = Engine(EngineSettings(model=model))
    engine.befriend([{"user_id": "a", "friend_id": friend} for friend in "bc"])
    visits = [
        CHECK_IN | {"user_id": user, "time": 1.3e9 + day * 86_400 + day**2 + second, "lat": 30 + day % 3}
        for day in range(32)
        for second, user in enumerate("abc")
    ]
    meetings, predictions, rejections = engine.feed([*visits, CHECK_IN | {"lat": 91}])
    assert {meeting["status"] for meeting in meetings} == {"started", "joined", "ended"}
    assert (sum(one["cause"] == "meeting" for one in predictions), len(rejections)) == (96, 1)
    for topic, messages in {"meetings": meetings, "predictions": predictions, "rejected": rejections}.items():
        for message in messages:
            VALIDATORS[topic].validate(json.loads(json.dumps(message, allow_nan=False)))
