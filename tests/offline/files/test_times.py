import json
from datetime import UTC, date, datetime, time, timedelta, timezone

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whenwhere.errors import UserError
from whenwhere.messages.dialect import make_dialect
from whenwhere.messages.inputs import parse_check_in
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.settings import InputSettings

INSTANT = datetime(2012, 4, 23, 22, 30, tzinfo=UTC).timestamp()


def read(*times, zone=None, order=None, column="time", **others):
    """Each row's epoch seconds, or the reason for its rejection."""
    rows = [{"user": n, column: cell, "lat": 1, "lon": 1, **others} for n, cell in enumerate(times, 1)]
    accepted, rejections = read_check_ins(rows, make_dialect(InputSettings(timezone=zone, date_order=order)))
    results = {int(one.user_id): one.time for one in accepted}
    results |= {rejected["source"]["line"]: rejected["reason"] for rejected in rejections}
    return [results[n] for n in sorted(results)]


@pytest.mark.parametrize(
    "cell",
    [
        "2012-04-23T22:30:00Z",
        "2012-04-24 04:00+0530",
        "2012-04-23 22:30:00 UTC",
        "2012-04-23 17:30:00 -05:00",
        "2012-04-23 17:30:00 -0500 CDT",
        "2012-04-24T00:30+02:00[Europe/Paris]",
        "20120423T223000Z",
        "2012-04-23 22:30:00+00",
        "Mon Apr 23 22:30:00 +0000 2012",
        "Mon, 23 Apr 2012 22:30:00 GMT",
        "Tue Apr 24 2012 00:30:00 GMT+0200 (Central European Summer Time)",
        "2012-04-24 00:30 UTC+2",
        "2012-04-23 10:30:00.000000 PM+0000",
        "1335220200",
        "1335220200000",
        "1.3352202e9",
        1335220200.0,
        1335220200 * 10**6,
        1335220200 * 10**9,
    ],
)
def test_a_time_with_its_own_zone_ignores_the_flag(cell):
    assert read(cell) == read(cell, zone="Asia/Tokyo") == [INSTANT]
    assert parse_check_in(json.dumps({"user_id": 1, "time": cell, "lat": 1, "lon": 1}).encode()).time == INSTANT


@pytest.mark.parametrize(
    "cell",
    [
        "2012-04-23 17:30",
        "2012/04/23 17:30:00",
        "4/23/12 5:30 PM",
        "23.04.2012 17:30",
        "April 23, 2012 at 5:30\u202fp.m.",
        "23-Apr-12 17:30",
        "201204231730",
        "20120423173000",
        "41022.7291666667",
        datetime.fromisoformat("2012-04-23 17:30"),
    ],
)
def test_a_time_without_a_zone_needs_the_flag(cell):
    assert read(cell, zone="America/Chicago") == [INSTANT]
    with pytest.raises(UserError, match=r"line 1: .*--timezone"):
        read(cell)


def test_a_column_named_utc_needs_no_flag_but_utc_plus_two_does():
    assert read("2012-04-23 22:30", column="utc_date_time", zone="Asia/Tokyo") == [INSTANT]
    with pytest.raises(UserError, match="--timezone"):
        read("2012-04-23 22:30", column="Time (UTC+2)")


def test_a_few_rows_without_a_zone_stop_nothing():
    first, second, third = read(INSTANT, "2012-04-23 22:30", INSTANT)
    assert first == third == INSTANT
    assert "--timezone" in second


@pytest.mark.parametrize("cell", ["2012-03-11 02:30", "2012-11-04 01:30"])
def test_a_local_time_that_is_skipped_or_repeated_is_not_guessed(cell):
    assert "clock change in America/Chicago" in read(cell, zone="America/Chicago")[0]


def test_the_order_of_day_and_month_comes_from_the_flag_or_the_other_rows():
    april, march = (datetime(2012, *day, 10, tzinfo=UTC).timestamp() for day in [(4, 3), (3, 4)])
    unclear = "03/04/2012 10:00Z"
    assert read(unclear, order="dmy") == read("12/04/03 10:00Z", order="ymd") == [april]
    assert read(unclear, order="mdy") == [march]
    assert read(unclear, "13/04/2012 10:00Z")[0] == april
    assert read(unclear, "04/13/2012 10:00Z")[0] == march
    assert "not a date" in read("04/13/2012 10:00Z", order="dmy")[0]
    for others in [], ["13/04/2012 10:00Z", "04/13/2012 10:00Z"]:
        with pytest.raises(UserError, match="--date-order"):
            read(unclear, *others)


@pytest.mark.parametrize(
    ("day", "clock"), [("23/04/2012", "10:30 pm"), (date(2012, 4, 23), time(22, 30)), ("x", INSTANT)]
)
def test_separate_date_and_time_columns(day, clock):
    assert read(clock, zone="UTC", date=day) == [INSTANT]


@pytest.mark.parametrize(
    ("cell", "reason"),
    [
        ("2012-04-23", "no time of day"),
        ("2012-04-23+02:00", "time"),
        ("20120423", "no time of day"),
        ("41022", "no time of day"),
        ("22:30", "not a date"),
        ("Apr 23 22:30", "not a date"),
        ("Apr 2012 22:30", "not a date"),
        ("2012-13-04 22:30", "not a date"),
        ("03 04 2012 22:30", "not a date"),
        ("010:30" + "9" * 30, "not a date"),
        ("030412 22:30", "not a date"),
        ("2012-02-30 22:30", "not a date"),
        ("2012-04-23 25:30", "not a date"),
        ("2012-04-23 22:30 CST", "abbreviations"),
        ("1.33522E+12", "rounded"),
        ("0", "before"),
        (1335220.2, "before"),
        (1335220200 / 60, "before"),
        (1335220200 * 100, "before"),
        ("2200-01-01T00:00Z", "future"),
        ("", "time"),
        (True, "not a date"),
    ],
)
def test_what_is_not_an_instant_is_rejected(cell, reason):
    assert reason in read(cell, zone="UTC")[0]


@settings(max_examples=400)
@given(
    st.datetimes(datetime.fromisoformat("2000-01-01"), datetime.fromisoformat("2060-01-01")),
    st.integers(-48, 56),
    st.sampled_from(["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%d.%m.%y", "%d %B %Y", "%a %b %d, %Y", "%d-%b-%Y"]),
    st.sampled_from(["%H:%M:%S.%f", "%I:%M:%S.%f %p", "%H:%M:%S,%f"]),
    st.sampled_from(["%z", " %z", " GMT%z"]),
)
def test_reads_what_strftime_writes(naive, quarters, day, clock, offset):
    moment = naive.replace(tzinfo=timezone(timedelta(minutes=15 * quarters)))
    assert read(moment.strftime(f"{day} {clock}{offset}"), order="dmy") == [moment.timestamp()]


@settings(max_examples=500)
@given(st.lists(st.sampled_from([*"0123:/-+.,TZe ²٣", "2012", "Apr", "pm", "UTC", "10:30", "9" * 30]), max_size=14))
def test_any_text_gives_a_time_or_a_reason(parts):
    [result] = read("".join(parts), zone="Europe/Paris", order="dmy")
    assert result.startswith("time: ") if isinstance(result, str) else 86_400 <= result < 4.2e9
