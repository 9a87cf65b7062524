"""Check-ins from a table."""

from itertools import groupby

from whenwhere.messages.inputs import LATEST_S, CheckIn, parse_check_in, replay_order
from whenwhere.offline.files.columns import DATE, LAT, LON, TIME, USER, Layout
from whenwhere.offline.files.dialect import PLAIN, Dialect
from whenwhere.offline.files.formats import Data
from whenwhere.offline.files.records import ProgressBar, Read, read_records
from whenwhere.offline.files.table import Cells
from whenwhere.offline.files.times import TimeReader, joined
from whenwhere.offline.files.values import degrees, identifier

LAYOUT = Layout(
    names={
        "user_id": USER,
        "lat": LAT,
        "lon": LON,
        "venue_id": "venueid placeid locationid locid poiid spotid venue place poi",
        "area": "area",
        "time": TIME,
        "date": DATE,
    },
    required=("user_id", "time", "lat", "lon"),
    headerless={
        4: "user time lat lon venue",
        5: "user time lat lon venue",  # SNAP's Gowalla and Brightkite
        8: "user venue category_id category lat lon offset utc_time",  # Foursquare, TSMC 2014
    },
)


def read_check_ins(
    data: Data, dialect: Dialect = PLAIN, latest_s: float = LATEST_S, progress: ProgressBar | None = None
) -> Read[CheckIn]:
    """The check-ins in the order of a replay, without exact repeats. Any after `latest_s` are rejected."""

    def parse(cells: Cells, utc: bool, times: TimeReader) -> CheckIn:
        time = joined(cells["date"], cells["time"]) if "date" in cells else cells["time"]
        message = {
            "user_id": identifier(cells["user_id"]),
            "time": times.read(time, utc),
            "lat": degrees(cells["lat"]),
            "lon": degrees(cells["lon"]),
            "venue_id": identifier(cells.get("venue_id", "")),
            "area": identifier(cells.get("area", "")),
        }
        return parse_check_in(message, latest_s)

    check_ins, rejections = read_records(data, LAYOUT, parse, dialect, progress)
    check_ins.sort(key=replay_order)
    return Read([one for one, _ in groupby(check_ins)], rejections)
