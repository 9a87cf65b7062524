"""Check-ins and friendships in whatever shape an app has them. Files, Python and mapped topics come through here."""

from collections.abc import Callable, Mapping
from functools import lru_cache, partial
from typing import Any

from whenwhere.errors import InvalidMessage
from whenwhere.messages import standing
from whenwhere.messages.columns import ABSENT, DATE, LAT, LON, TIME, USER, Cells, Columns, Layout, dig, match
from whenwhere.messages.dialect import Dialect
from whenwhere.messages.inputs import CheckIn, Friendship, Raw, fields_of, missing, parse_check_in, parse_friendship
from whenwhere.messages.points import position_of
from whenwhere.messages.times import TimeReader, joined
from whenwhere.messages.values import degrees, identifier, is_blank, is_valid, signed, text

_SIDES = "hemisphere", "dir", "direction", "ref"
CHECK_INS = Layout(
    names={
        "user_id": USER,
        "time": TIME,
        "date": DATE,
        "lat": LAT,
        "lon": LON,
        "point": "point geometry",
        "venue_id": "venueid placeid locationid locid poiid spotid venue place poi",
        "venue_name": "venuename",
        "venue_category": "venuecategory",
        "area": "area",
        "kind": "kind",
        "accuracy_m": "accuracym accuracy horizontalaccuracy",
        "valid": "valid isvalid validity",
        "north_south": " ".join(["northsouth ns", *(name + side for name in ("lat", "latitude") for side in _SIDES)]),
        "east_west": " ".join(["eastwest ew", *(name + side for name in ("lon", "longitude") for side in _SIDES)]),
    },
    required=("user_id", "time", "lat", "lon"),
    headerless={
        4: "user time lat lon venue",
        5: "user time lat lon venue",  # SNAP's Gowalla and Brightkite
        8: "user venue category_id venue_category lat lon offset utc_time",  # Foursquare, TSMC 2014
    },
    flag="--field",
)
_FIRST = "userid1 user1 user1id usera useraid uid1 id1 person1 node1 friend1 source src from fromnodeid a u"
_SECOND = "userid2 user2 user2id userb userbid uid2 id2 person2 node2 friend2 target dst to tonodeid b v"
FRIENDSHIPS = Layout(
    names={
        "user_id": f"{USER} {_FIRST}",
        "friend_id": f"friendid friend frienduserid fid {_SECOND}",
        "time": f"{TIME} since",
        "date": DATE,
        "row": "",
        "status": "status",
        **{field: field for field in standing.FIELDS},
    },
    required=("user_id", "friend_id"),
    headerless={2: "user friend"},
    flag="--friend-field",
)
_OPTIONAL: dict[str, Callable[[Any], object]] = {
    "venue_id": identifier,
    "area": identifier,
    "kind": text,
    "accuracy_m": degrees,
    "venue_name": text,
    "venue_category": text,
}


def check_in_of(cells: Cells, utc: bool, times: TimeReader, latest_s: float) -> CheckIn:
    if "valid" in cells and not is_valid(cells["valid"]):
        raise InvalidMessage("position", "says that the position is not", "valid")
    if "point" in cells and not is_blank(cells["point"]):
        cells["lat"], cells["lon"] = position_of(cells["point"])
    message = {
        "user_id": identifier(cells["user_id"]),
        "time": times.read(joined(cells["date"], cells["time"]) if "date" in cells else cells["time"], utc),
        "lat": signed(cells.get("lat", ""), cells.get("north_south", ""), "NS"),
        "lon": signed(cells.get("lon", ""), cells.get("east_west", ""), "EW"),
    }
    if None in message.values() or "" in message.values():
        raise missing(next(field for field, value in message.items() if value in (None, "")), CHECK_INS.flag)
    for field in cells.keys() & _OPTIONAL:
        if not is_blank(cells[field], is_text=field != "accuracy_m"):
            message[field] = _OPTIONAL[field](cells[field])
    return parse_check_in(message, latest_s)


def friendship_of(cells: Cells, utc: bool, times: TimeReader) -> Friendship:
    """`row` is the object that holds the friendship in a change event. Its fields count, and null ends it."""
    time = times.read(joined(cells.pop("date", ""), cells.pop("time", "")), utc, need_clock=False)
    message = {"user_id": identifier(cells.pop("user_id")), "friend_id": identifier(cells.pop("friend_id"))}
    if "" in message.values():
        raise missing(next(field for field, value in message.items() if value == ""), FRIENDSHIPS.flag)
    row = cells.pop("row", ABSENT)
    if cells or row is not ABSENT:
        beside = {name: cell for name, cell in row.items() if name not in message} if isinstance(row, Mapping) else {}
        flags = {str(field): None if is_blank(cell) else cell for field, cell in (beside | cells).items()}
        message["active"] = row is not None and standing.stands(flags)
    return parse_friendship(message | {"time": time})


def with_row(layout: Layout) -> Layout:
    """Friendships that lie inside an envelope have their status beside them."""
    one, other = ((layout.paths.get(field) or ("",))[0].rpartition(".")[0] for field in layout.required)
    return layout._replace(paths={"row": (one,), **layout.paths}) if one and one == other else layout


class Objects:
    """Picks the cells of objects, each of which brings its own names."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self._match = lru_cache(256)(partial(match, layout))

    def pick(self, fields: Mapping[str, Any]) -> tuple[Cells, Columns]:
        if fields.get("type") == "Feature" and isinstance(properties := fields.get("properties"), Mapping):
            whole = {name: value for name, value in fields.items() if name != "properties" or self.layout.paths}
            fields = {name: value for name, value in whole.items() if name != "type"} | dict(properties)
        columns = self._match(tuple(fields))
        return columns.pick(tuple(fields.values())), columns


class TopicReader:
    """A topic's fields go by their own names, or by the mapping. No name is guessed."""

    def __init__(self, dialect: Dialect) -> None:
        self._times = TimeReader(dialect)
        self._check_ins = Objects(CHECK_INS.mapped(dialect.fields)._replace(guesses=False))
        self._friendships = Objects(with_row(FRIENDSHIPS.mapped(dialect.friend_fields))._replace(guesses=False))

    def check_ins(self, latest_s: float) -> Callable[[Raw], CheckIn]:
        times = self._times

        def mapped(raw: Raw) -> CheckIn:
            found = _mapped(fields := fields_of(raw), self._check_ins)
            return check_in_of(*found, times, latest_s) if found else parse_check_in(fields, latest_s, times)

        return mapped if self._check_ins.layout.paths else lambda raw: parse_check_in(raw, latest_s, times)

    def friendships(self) -> Callable[[Raw], Friendship]:
        times = self._times
        return self._mapped_friendship if self._friendships.layout.paths else lambda raw: parse_friendship(raw, times)

    def _mapped_friendship(self, raw: Raw) -> Friendship:
        if not (found := _mapped(fields := fields_of(raw), self._friendships)):
            return parse_friendship(fields, self._times)
        used = self._friendships.layout.paths
        others = {name: value for name, value in fields.items() if name not in used and not isinstance(value, dict)}
        return friendship_of(others | found[0], found[1], self._times)


def _mapped(fields: dict[str, Any], objects: Objects) -> tuple[Cells, bool] | None:
    """None for a message in the service's own shape, as `publish` sends."""
    layout = objects.layout
    paths = (path for field, own in layout.paths.items() for path in own if path != field)
    is_own_shape = all(field in fields for field in layout.required) and all(layout.paths.values())
    if not layout.paths or (is_own_shape and all(dig(fields, path.split(".")) is ABSENT for path in paths)):
        return None
    cells, columns = objects.pick(fields)
    if columns.missing:
        raise missing(columns.missing[0], layout.flag)
    return cells, columns.utc
