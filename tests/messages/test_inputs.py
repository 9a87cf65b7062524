import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whenwhere.errors import InvalidMessage
from whenwhere.messages.inputs import CAUSES, CheckIn, parse_check_in, parse_erasure, parse_friendship

NOW = 1_287_532_527


def message(**fields):
    return json.dumps({"user_id": "42", "time": "2010-10-19T23:55:27Z", "lat": 30.2, "lon": -97.8} | fields).encode()


@pytest.mark.parametrize(
    "time", [NOW, NOW * 1000, float(NOW), str(NOW), "2010-10-20T05:25:27+05:30", "2010-10-19 23:55:27Z"]
)
def test_every_spelling_of_a_time_is_the_same_instant(time):
    assert parse_check_in(message(time=time)).time == NOW


def test_ids_are_kept_as_written_and_unknown_fields_ignored():
    assert parse_check_in(message(user_id="007", venue_id=7, area=None, mood=float("nan"))) == CheckIn(
        NOW,
        "007",
        30.2,
        -97.8,
        "7",
        "",
    )
    assert parse_friendship(b'{"user_id": 1, "friend_id": " {x}: "}') == ("1", " {x}: ", True, None)


def test_every_field_of_a_check_in_comes_back_from_its_message():
    whole = CheckIn(NOW + 0.25, "a", 0.0, 2.5, "v", "x", "fix", 12.0, "Café", "cafe")
    assert parse_check_in(json.dumps(whole.message()).encode()) == whole


def test_longitude_180_and_minus_180_are_one_place():
    assert parse_check_in(message(lon=180)) == parse_check_in(message(lon=-180))


@pytest.mark.parametrize(
    ("raw", "cause", "words"),
    [
        (None, "empty", "null"),
        (b"hello", "not_json", "JSON"),
        (b"[1]", "not_json", "object"),
        (b'{"user_id": "\xff"}', "not_json", "UTF-8"),
        (message() + b"," + message(), "not_json", "JSON"),
        (b'{"x": ' + b"[" * 20_000 + b"]" * 20_000 + b"}", "not_json", "recursion"),
        (message(note="x" * 70_000), "too_large", "65536"),
        (message(user_id=""), "field", "user_id"),
        (message(user_id=True), "field", "user_id"),
        (message(user_id=1.5), "field", "user_id"),
        (message(user_id="x" * 257), "field", "256"),
        (message(user_id=10**300), "field", "256"),
        (message(lat=0, lon=0), "position", "missing fix"),
        (message(lat=-97.8, lon=30.2), "position", "swapped"),
        (message(lon=181), "position", "lon"),
        (message(lat=float("nan")), "position", "lat"),
        (message(lat=None), "position", "lat"),
        (message(time="2010-10-19T23:55:27"), "time", "timezone"),
        (message(time=0), "time", "1970"),
        (message(time="0001-01-01T00:00:00+10:00"), "time", "1970"),
        (message(kind="photo"), "field", "check_in or fix"),
        (message(accuracy_m=-1), "position", "accuracy_m"),
        (message(time=NOW + 301), "future", "future"),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_a_bad_check_in_is_refused_with_its_cause(raw, cause, words):
    with pytest.raises(InvalidMessage, match=words) as refusal:
        parse_check_in(raw, latest_s=NOW + 300)
    assert refusal.value.cause == cause


values = st.none() | st.booleans() | st.integers() | st.floats() | st.text() | st.lists(st.integers())
fields = st.dictionaries(st.sampled_from(["user_id", "friend_id", "time", "lat", "lon", "active", "area"]), values)


@given(st.binary() | fields.map(lambda changed: message(**{"friend_id": "7"} | changed)))
def test_no_input_raises_anything_but_a_known_cause(raw):
    causes = set()
    for parse in parse_check_in, parse_friendship, parse_erasure:
        try:
            parse(raw)
        except InvalidMessage as error:
            causes.add(error.cause)
    assert causes <= set(CAUSES)
