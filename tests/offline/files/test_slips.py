"""Files that would be misread in silence."""

import gzip
import json
import tracemalloc
from decimal import Decimal

import polars as pl
import pytest
from click.testing import CliRunner

from whenwhere.cli import main
from whenwhere.errors import UserError
from whenwhere.messages.dialect import Dialect
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.offline.files import unpacking
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.doubts import doubt_ids
from whenwhere.offline.files.friendships import read_friendships

HEADER, NOW = "user_id,time,lat,lon", 1_700_000_000
SYDNEY = CheckIn(NOW, "1", -33.87, 151.21)
FEATURE = {
    "type": "Feature",
    "id": 9,
    "geometry": {"type": "Point", "coordinates": [151.21, -33.87]},
    "properties": {"user": 1, "timestamp": NOW},
}


def test_the_columns_are_always_named(save, tmp_path):
    path = save(f"uid,ts,lat,lng,speed\n1,{NOW},-33.87,151.21,0\n")
    said = CliRunner().invoke(main, ["run", str(path), "--out", str(tmp_path)]).stderr
    assert "columns used: 'uid' as user_id, 'ts' as time, lat, 'lng' as lon; ignored: 'speed'" in said


@pytest.mark.parametrize(("one", "other"), [("created_at", "recorded_at"), ("timestamp", "fixTime"), ("ts", "epoch")])
def test_of_two_columns_that_could_be_the_time_neither_is_guessed(save, one, other):
    path = save(f"user,{one},{other},lat,lon\n1,{NOW + 9},{NOW},-33.87,151.21\n")
    with pytest.raises(UserError, match=f"'{one}' and '{other}'.*--field time="):
        read_check_ins(path)
    assert read_check_ins(path, Dialect(fields={"time": (other,)})) == ([SYDNEY], [])


@pytest.mark.parametrize("other", ["created_at", "server_time", "finished_at", "timezone"])
def test_bookkeeping_is_not_taken_for_the_time(save, other):
    assert read_check_ins(save(f"user,{other},timestamp,lat,lon\n1,5,{NOW},-33.87,151.21\n")) == ([SYDNEY], [])


@pytest.mark.parametrize(("good", "bad"), [("true", "false"), ("A", "V"), ("1", "0")])
def test_a_position_that_is_flagged_invalid_is_rejected(save, good, bad):
    accepted, [rejected] = read_check_ins(save(f"{HEADER},valid\n1,{NOW},-33.87,151.21,{good}\n2,{NOW},1,1,{bad}\n"))
    assert (accepted, rejected["cause"]) == ([SYDNEY], "position")


@pytest.mark.parametrize(
    "text",
    [
        f"user,time,lat,N/S,lon,E/W\n1,{NOW},33.87,S,151.21,E\n",
        f"user,time,lat,lat_dir,lon,lon_dir\n1,{NOW},33.87,south,151.21,east\n",
        f"{HEADER}\n1,{NOW},33.87° S,E151.21\n",
        f"{HEADER},venue_id,accuracy,kind,area\n1,{NOW},-33.87,151.21,NULL,\\N,null,NULL\n",
        json.dumps({"type": "FeatureCollection", "features": [FEATURE]}),
        json.dumps({"features": [FEATURE], "type": "FeatureCollection"}, indent=2),
        json.dumps([SYDNEY.message()]),
        "\x1e" + json.dumps(FEATURE),
    ],
)
def test_other_ways_to_write_a_position(save, text):
    assert read_check_ins(save(text)) == ([SYDNEY], [])


@pytest.mark.parametrize("null", ["NULL", "\\N"])
def test_a_databases_null_is_no_time(save, null):
    assert read_friendships(save(f"user_id,friend_id,created_at\n1,2,{null}\n")) == ([Friendship("1", "2")], [])


def test_an_id_that_a_spreadsheet_rounded_is_rejected(save):
    assert "spreadsheet" in read_friendships(save("user_id,friend_id\n1,4.21E+17\n")).rejections[0]["reason"]


def test_a_time_from_another_origin_is_pointed_out(caplog):
    read_check_ins([SYDNEY.message(), SYDNEY.message() | {"time": NOW - 978_307_200}])
    assert "31 years from the rest" in caplog.text


@pytest.mark.parametrize("rows", [[(-118.2, 34.0), (-122.4, 37.8), (-87.6, 41.9)], [(-74.0, 40.7), (-71.1, 42.4)]])
def test_a_file_with_lat_and_lon_swapped_is_refused(save, rows):
    path = save(HEADER + "".join(f"\n1,{NOW + i},{lon},{lat}" for i, (lon, lat) in enumerate(rows)) + "\n")
    with pytest.raises(UserError, match="look swapped"):
        read_check_ins(path)
    assert len(read_check_ins(path, Dialect(fields={"lat": ("lon",), "lon": ("lat",)})).accepted) == len(rows)


def test_a_swap_that_lands_at_sea_is_pointed_out(save, caplog):
    read_check_ins(save(f"{HEADER}\n1,{NOW},-0.13,51.51\n"))
    assert "at sea" in caplog.text


@pytest.mark.parametrize(("spelt", "slip"), [("Ana", "case"), ("ana ", "padding"), ("7.0", ".0"), ("007", "zeros")])
def test_ids_that_nearly_join_are_pointed_out(spelt, slip):
    [doubt] = doubt_ids({spelt, "bo", "cy"}, [Friendship("bo", friend) for friend in ("ana", "7", "cy")])
    assert slip in doubt
    assert repr(spelt) in doubt


@pytest.mark.parametrize("user", [b"1", Decimal("1.00")])
def test_parquet_ids_of_any_type_in_a_folder_of_any_name(tmp_path, user):
    (part := tmp_path / "a[1]" / "venue_id=7").mkdir(parents=True)
    (part.parent / "_SUCCESS").write_text("{}")
    frame = pl.DataFrame({"user": [user], "time": [NOW], "at": [{"y": -33.87, "x": 151.21}]})
    frame.write_parquet(part / "part-0.snappy.parquet")
    found = read_check_ins(part.parent, Dialect(fields={"lat": ("at.y",), "lon": ("at.x",)}))
    assert found == ([CheckIn(NOW, "1", -33.87, 151.21, "7")], [])


@pytest.mark.parametrize(("last", "is_cut"), [("151.2", True), ("151", True), ("151.21", False), ("151.2\n", False)])
def test_a_file_cut_off_inside_its_last_number_loses_that_row_and_says_so(save, last, is_cut):
    accepted, rejections = read_check_ins(save(f"{HEADER}\n1,{NOW},-33.87,151.21\n2,{NOW},-33.87,{last}"))
    assert (len(accepted), ["ends inside" in one["reason"] for one in rejections]) == (2 - is_cut, [True] * is_cut)


@pytest.mark.parametrize(("pack", "filler"), [(gzip.compress, b"x"), (gzip.compress, b"\n"), (bytes, b"x")])
def test_a_file_past_the_limits_is_refused_in_little_memory(save, pack, filler):
    path = save(pack(filler * (40 << 20)))
    tracemalloc.start()
    with pytest.raises(UserError, match="is the limit"):
        read_check_ins(path)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2 * unpacking.MAX_LINE_BYTES
