"""The boarding stops of a GTFS stops.txt."""

import logging
from pathlib import Path

from whenwhere.errors import InvalidMessage, UserError
from whenwhere.messages.columns import LAT, LON, Cells, Layout
from whenwhere.messages.dialect import PLAIN
from whenwhere.messages.inputs import parse_check_in
from whenwhere.messages.times import EARLIEST_S, TimeReader
from whenwhere.messages.values import degrees, identifier, is_blank
from whenwhere.offline.files.records import describe, read_records
from whenwhere.places.stops import Stop

LAYOUT = Layout(
    names={
        "stop_id": "stopid id",
        "stop_name": "stopname name",
        "stop_lat": f"stoplat stoplatitude {LAT}",
        "stop_lon": f"stoplon stoplng stoplongitude {LON}",
        "location_type": "locationtype",
    },
    required=("stop_id", "stop_lat", "stop_lon"),
    headerless={},
)

_log = logging.getLogger(__name__)


def read_stops(path: Path) -> list[Stop]:
    """Bad rows are logged by line, without their content. Raises UserError if no stop is left."""
    stops: dict[str, Stop] = {}

    def parse(cells: Cells, utc: bool, times: TimeReader) -> None:
        stop = _boarding_stop(cells)
        if stop and stops.setdefault(stop.id, stop) != stop:
            raise InvalidMessage("field", "stop_id: an earlier row has the same")

    rejections = read_records(path, LAYOUT, parse, PLAIN).rejections
    if not stops:
        why = describe(rejections[0]) if rejections else "it has no row with location_type 0 or empty"
        raise UserError(f"{path}: no usable stops; {why}")
    for rejected in rejections:
        _log.warning("%s: line %d: %s", path, rejected["source"]["line"], rejected["reason"])
    if any("\ufffd" in stop.name for stop in stops.values()):
        _log.warning("%s: some names are garbled; save the file as UTF-8, as GTFS asks", path)
    return list(stops.values())


def _boarding_stop(cells: Cells) -> Stop | None:
    name, kind = cells.get("stop_name"), cells.get("location_type")
    # Stations, entrances, pathway nodes and boarding areas would split their platforms' regions.
    number = 0 if is_blank(kind) else degrees(kind)
    if number in (1, 2, 3, 4):
        return None
    if number != 0:
        raise InvalidMessage("field", "location_type: should be empty or 0 to 4")
    # A stop's id and position obey a check-in's rules.
    visit = {
        "user_id": identifier(cells["stop_id"]),
        "time": EARLIEST_S,
        "lat": degrees(cells["stop_lat"]),
        "lon": degrees(cells["stop_lon"]),
    }
    try:
        valid = parse_check_in(visit)
    except InvalidMessage as error:
        field = "stop_id" if error.field in ("user_id", "") else f"stop_{error.field}"
        raise InvalidMessage(error.cause, error.reason, field) from None
    return Stop(valid.user_id, "" if is_blank(name, is_text=True) else str(name), valid.lat, valid.lon)
