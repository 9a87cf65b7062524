import pytest

from whenwhere.errors import UserError
from whenwhere.offline.files.stops import Stop, read_stops

HEADER = "stop_id,stop_name,stop_lat,stop_lon,location_type\n"


def test_only_stops_and_platforms_count(save, caplog):
    rows = '01,"Main, North",1,2,\n1,,3,4,0\ns,Station,5,6,1\ne,Door,5,6,2\nn,,,,3\nb,,,,4\n'
    assert read_stops(save(HEADER + rows)) == [Stop("01", "Main, North", 1, 2), Stop("1", "", 3, 4)]
    assert not caplog.text


def test_bad_rows_are_logged_by_line_and_the_rest_go_on(save, caplog):
    rows = "a,A,1,2,\na,Other,3,4,\nb,B,,,\nc,C,-97,30,\nd,D,0,0,\n,E,1,2,\nf,F,1,2,9\ng,G,5,6,\n"
    assert [stop.id for stop in read_stops(save(HEADER + rows))] == ["a", "g"]
    assert [record.args[1] for record in caplog.records] == [3, 4, 5, 6, 7, 8]
    assert "swapped" in caplog.messages[2]


def test_garbled_names_are_kept_and_reported(save, caplog):
    assert read_stops(save((HEADER + "a,Café,1,2,\n").encode("cp1252"))) == [Stop("a", "Caf\ufffd", 1, 2)]
    assert "UTF-8" in caplog.text


@pytest.mark.parametrize(("rows", "cause"), [("s,Station,5,6,1\n", "location_type"), ("a,A,x,2,\n", "line 2")])
def test_no_usable_stop(save, rows, cause):
    with pytest.raises(UserError, match=f"no usable stops; .*{cause}"):
        read_stops(save(HEADER + rows))
