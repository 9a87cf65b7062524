import gzip
import json
import os
import threading
from datetime import UTC, datetime

import duckdb
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whenwhere.errors import UserError
from whenwhere.messages.dialect import Dialect
from whenwhere.messages.inputs import CheckIn
from whenwhere.offline.files import database
from whenwhere.offline.files.check_ins import read_check_ins

CSV = """user_id,time,lat,lon,venue_id
007,2012-04-03T10:00:00Z,30.25,-97.5,Café
7,2012-04-03T11:00:00Z,1.5,2.5,
"""
EXPECTED = [CheckIn(1333447200.0, "007", 30.25, -97.5, "Café"), CheckIn(1333450800.0, "7", 1.5, 2.5, "")]
RECORDS = [
    {"user_id": "007", "time": "2012-04-03T10:00:00Z", "lat": 30.25, "lon": -97.5, "venue_id": "Café"},
    {"LNG": 2.5, "Latitude": 1.5, "userId": 7, "timestamp": 1333450800000, "other": {"a": []}},
]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)
COLUMNS = {
    "user": ["007", "7"],
    "time": [datetime(2012, 4, 3, hour, tzinfo=UTC) for hour in (10, 11)],
    "lat": [30.25, 1.5],
    "lon": [-97.5, 2.5],
    "venue": ["Café", None],
}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("text", [CSV, JSON_LINES], ids=["csv", "jsonl"])
def test_content_decides_the_format(save, text, encoding, pack):
    assert read_check_ins(save(pack(text.encode(encoding)))) == (EXPECTED, [])


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_parquet(save, tmp_path, pack):
    frame = pl.DataFrame(COLUMNS).with_columns(
        pl.col("time").dt.convert_time_zone("Asia/Tokyo"), pl.col("lat").cast(pl.Decimal(9, 6))
    )
    frame.rename({"time": 'Time ("local")'}).write_parquet(tmp_path / "a")
    assert read_check_ins(save(pack((tmp_path / "a").read_bytes()))) == (EXPECTED, [])


def test_parquet_times_without_a_zone_need_one(tmp_path):
    pl.DataFrame(COLUMNS).with_columns(pl.col("time").dt.replace_time_zone(None)).write_parquet(tmp_path / "a")
    with pytest.raises(UserError, match="--timezone"):
        read_check_ins(tmp_path / "a")


def test_duckdb_downloads_nothing():
    with database._connection() as connection:
        query = "SELECT value FROM duckdb_settings() WHERE name LIKE 'auto%_known_extensions'"
        assert connection.execute(query).fetchall() == [("false",), ("false",)]


def test_duckdb_still_proposes_no_space(save):
    sniffed = duckdb.connect().execute("SELECT Delimiter FROM sniff_csv(?)", [str(save("1 2\n3 4\n"))])
    assert sniffed.fetchall() == [(",",)]


@pytest.mark.parametrize(
    "data",
    [pd.DataFrame(COLUMNS), pd.DataFrame(COLUMNS).convert_dtypes(), pl.DataFrame(COLUMNS), RECORDS],
    ids=["pandas", "pandas-nullable", "polars", "dictionaries"],
)
def test_data_in_memory(data):
    assert read_check_ins(data) == (EXPECTED, [])


def test_a_missing_value_in_pandas_spoils_only_its_row():
    frame = pd.DataFrame({"user": [1, None, 3, 2**53], "time": [1e9, 1e9, None, 1e9], "lat": 1, "lon": 2})
    accepted, rejections = read_check_ins(frame)
    assert accepted == [CheckIn(1e9, "1", 1.0, 2.0, "")]
    assert [(r["source"]["line"], r["cause"]) for r in rejections] == [(2, "field"), (3, "time"), (4, "field")]


@pytest.mark.parametrize("name", ["a*[1]?.csv", 'it\'s "this" one', "步.parquet"])
def test_a_name_is_no_pattern(save, name):
    save("user_id,time,lat,lon\n9,1333450800,1,1\n", "ab1c.csv")
    assert read_check_ins(save(CSV, name)) == (EXPECTED, [])


def test_pipe(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[gzip.compress(CSV.encode())], daemon=True).start()
    assert read_check_ins(pipe) == (EXPECTED, [])


def test_another_encoding_is_asked_for_and_then_used(save):
    path = save(CSV.encode("cp1252"))
    accepted, [rejected] = read_check_ins(path)
    assert accepted == EXPECTED[1:]
    assert "--encoding" in rejected["reason"]
    assert read_check_ins(path, Dialect(encoding="cp1252")) == (EXPECTED, [])


def test_the_encoding_of_unused_columns_does_not_matter(save):
    accepted, rejections = read_check_ins(save(CSV.replace("venue_id", "note").encode("cp1252")))
    assert (len(accepted), rejections) == (2, [])


def test_bad_json_lines_are_reported_by_line(save):
    bad = ["{", "", "[1]", '{"user_id": "a"}', "[" * 5000, json.dumps(RECORDS[0] | {"lat": True})]
    accepted, rejections = read_check_ins(save(JSON_LINES + "\n".join(bad)))
    assert accepted == EXPECTED
    causes = {r["source"]["line"]: r["cause"] for r in rejections}
    assert causes == {3: "not_json", 5: "not_json", 6: "field", 7: "not_json", 8: "position"}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf \r\n", "is empty"),
        (gzip.compress(CSV.encode(), mtime=0)[:-20], "cut short"),
        (b"PK\x03\x04 and so on", "save it as CSV"),
        (b"PAR1 and no more", "cannot be read"),
        (json.dumps(RECORDS, indent=1)[:-9], "cut short"),
        ("user,time,x,y\n1,2,3,4\n", "no column for lat or lon"),
    ],
)
def test_an_unreadable_file_is_named_with_the_cause(save, content, cause):
    with pytest.raises(UserError, match=f"broken: .*{cause}"):
        read_check_ins(save(content, "broken"))


def test_missing_file_and_folder(tmp_path):
    with pytest.raises(UserError, match="absent: No such file"):
        read_check_ins(tmp_path / "absent")
    with pytest.raises(UserError, match="no Parquet file"):
        read_check_ins(tmp_path)


@settings(max_examples=60)
@given(st.sampled_from([CSV, JSON_LINES]), st.binary(max_size=8))
def test_junk_between_rows_costs_no_row(save, text, junk):
    *first, last = text.encode().splitlines(keepends=True)
    assert read_check_ins(save(b"".join([*first, junk, b"\n", last]))).accepted == EXPECTED


@settings(max_examples=60)
@given(st.sampled_from([CSV, JSON_LINES]), st.integers(0, 200), st.binary(max_size=30))
def test_damage_anywhere_gives_rows_or_a_one_line_error(save, text, at, junk):
    content = text.encode()
    try:
        outcome = sum(map(len, read_check_ins(save(content[:at] + junk + content[at:]))))
    except UserError as error:
        outcome = "\n" not in str(error)
    assert outcome
