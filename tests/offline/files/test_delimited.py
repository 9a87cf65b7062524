import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from whenwhere.errors import UserError
from whenwhere.messages.inputs import CheckIn
from whenwhere.offline.files.check_ins import read_check_ins

HEADER = "user_id,time,lat,lon,venue_id\n"
ROWS = "01,2012-04-03T10:00Z,30.25,-97.5,a\n2,2012-04-03T11:00Z,1.5,2.5,b\n"
CSV = HEADER + ROWS
EXPECTED = [CheckIn(1333447200.0, "01", 30.25, -97.5, "a"), CheckIn(1333450800.0, "2", 1.5, 2.5, "b")]

SAVES = {
    "windows": CSV.replace("\n", "\r\n"),
    "old mac": CSV.replace("\n", "\r"),
    "mixed line ends": CSV.replace("\n", "\r\n", 1).rstrip(),
    "decimal commas": CSV.replace(",", ";").replace(".", ","),
    "title": "Check-ins, April, 2012\n\nBy: us\n" + CSV.replace(",", ";"),
    "sep line": "sep=|\n" + CSV.replace(",", "|"),
    "blank rows": CSV.replace("\n", "\n\n,,,,\n  \n"),
    "padding": CSV.replace(",", " , "),
    "spaces": CSV.replace(",", "  "),
    "trailing separator": CSV.replace("\n", ",\n"),
    "typographic minus": CSV.replace("-97.5", "−97.5°"),
    "names as words": "User ID,Check-in time,Latitude (°),LONGITUDE,Place id\n" + ROWS,
    "commented header": "# " + CSV,
    "no header": "# From a paper\n" + ROWS.replace(",", "\t"),
    "no header, quoted": "".join('"' + row.replace(",", '"\t"') + '"\t\n' for row in ROWS.split()),
    "repeats and disorder": HEADER + "".join(reversed(ROWS.splitlines(True))) + ROWS,
}


@pytest.mark.parametrize("name", SAVES)
def test_ways_of_saving(save, name):
    assert read_check_ins(save(SAVES[name])) == (EXPECTED, [])


def test_assuming_columns_is_not_silent(save, caplog):
    read_check_ins(save(ROWS))
    assert "user, time, lat, lon, venue" in caplog.text


def test_unknown_names_are_not_taken_for_data(save):
    with pytest.raises(UserError, match="no column for user_id or time or lat or lon"):
        read_check_ins(save("wer,wann,breite,länge,wo\n" + ROWS))


def test_decimal_commas_between_commas_are_not_misread(save):
    accepted, rejections = read_check_ins(save(CSV.replace(".", ",")))
    assert accepted == []
    assert rejections[0]["reason"].startswith("7 values for 5 columns")


def test_a_huge_value_spoils_only_its_row(save):
    accepted, [rejected] = read_check_ins(save(HEADER + "x" * 200_000 + "\n" + ROWS))
    assert accepted == EXPECTED
    assert (rejected["cause"], rejected["source"]["line"], len(rejected["input"])) == ("too_large", 2, 200)


VENUES = st.text("ab ,;|\t\"\n'é#", max_size=6).map(lambda text: f"v{text}v")
BAD_ROWS = st.sampled_from(["Total", '"never closed', '1|"2" 3|4', "1|2|3|4|5|6|7", "1|1333447200|0|0|x"])


@settings(max_examples=150)
@given(
    rows=st.lists(st.tuples(VENUES, st.none() | st.just("") | BAD_ROWS), min_size=1, max_size=8),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    end=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "Report, May; 2012\n\n", '"Two\nlines"\n']),
    point=st.sampled_from(".,"),
)
def test_good_rows_come_back_and_bad_ones_have_their_true_line(save, rows, separator, quoting, end, title, point):
    text = io.StringIO()
    text.write(title)
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=end)
    writer.writerow(HEADER.strip().split(","))
    expected, bad_lines = [], []
    for number, (venue, other) in enumerate(rows):
        if other:
            bad_lines.append(text.getvalue().count("\n") + 1)
        if other is not None:
            text.write(other.replace("|", separator) + end)
        writer.writerow([f"0{number}", 1333447200 + number, f"1{point}5", f"-2{point}25", venue])
        expected.append((1333447200 + number, f"0{number}", 1.5, -2.25, venue, ""))
    accepted, rejections = read_check_ins(save(text.getvalue()))
    assert accepted == [CheckIn(*row) for row in expected]
    assert [rejected["source"]["line"] for rejected in rejections] == bad_lines
