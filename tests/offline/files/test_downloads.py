"""Real files, as people download them, need no flags. pandas is the oracle."""

import pandas as pd
import pytest

from whenwhere.messages.inputs import CheckIn
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.friendships import read_friendships
from whenwhere.offline.files.stops import read_stops


def table(path, header):
    return pd.read_csv(path, dtype=str, **({} if header else {"sep": "\t", "header": None}))


@pytest.mark.parametrize(
    ("name", "columns", "spelling"),
    [
        ("snap-gowalla-checkins.tsv", [1, 0, 2, 3, 4], None),
        ("foursquare-www2019-extract.csv", ["time", "userid", "lat", "lng", "placeid"], "%a %b %d %X %z %Y"),
        ("foursquare-tsmc2014-trajminer.csv", ["utc_date_time", "user", "lat", "lon", "venue_id"], None),
    ],
)
def test_check_ins(shared_data, name, columns, spelling):
    path = shared_data / "formats" / name
    expected = {
        CheckIn(pd.to_datetime(time, format=spelling, utc=True).timestamp(), user, float(lat), float(lon), venue)
        for time, user, lat, lon, venue in table(path, name.endswith("csv"))[columns].to_numpy()
    }
    assert read_check_ins(path) == (sorted(expected), [])


@pytest.mark.parametrize(
    "name", ["snap-gowalla-edges.tsv", "loc-brightkite_edges.txt.gz", "gowalla-yongliu-friendship.csv"]
)
def test_friendships(shared_data, name):
    path = shared_data / "formats" / name
    expected = [(row[0], row[1], True, None) for row in table(path, name.endswith("csv")).to_numpy()]
    assert read_friendships(path) == (expected, [])


@pytest.mark.parametrize("city", ["austin", "chicago", "san-francisco"])
def test_stops(shared_data, city):
    path = shared_data / "stops" / f"{city}-stops.txt"
    rows = table(path, True).fillna("").itertuples()
    expected = [
        (row.stop_id, row.stop_name.strip(), float(row.stop_lat), float(row.stop_lon))
        for row in rows
        if getattr(row, "location_type", "") in ("", "0")
    ]
    assert read_stops(path) == expected
