"""Finds the wanted fields among a table's column names."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

LAT = "lat latitude latdeg latitudedeg"
LON = "lon lng long longitude londeg longitudedeg"
USER = "userid user uid personid person memberid customerid deviceid username"
TIME = "time timestamp datetime checkintime checkedinat eventtime ts epoch unixtime unixtimestamp localtime"
DATE = "date checkindate eventdate localdate localdatetime createdat day"
"""These hold the day where a time column holds only the clock, and the whole time where there is none."""

_UNIT = re.compile(r"\(.*\)|\[.*\]|[_ ](ms|s)\W*$")
_UTC = re.compile(r"(utc|gmt)(?! ?[+−-] ?\d)")


class Layout(NamedTuple):
    """The fields of one kind of record."""

    names: Mapping[str, str]
    """For each field, its usual column names, best first."""
    required: tuple[str, ...]
    headerless: Mapping[int, str]
    """The columns of well-known downloads that have no header, by their number."""


class Columns(NamedTuple):
    positions: dict[str, int]
    """Of each of a layout's fields that has a column."""
    missing: tuple[str, ...]
    """Required fields that have no column."""
    utc: bool
    """Whether the time column's name says UTC."""

    def pick(self, values: Sequence[Any]) -> dict[str, Any]:
        return {field: values[position] for field, position in self.positions.items()}


def match(layout: Layout, header: Iterable[object]) -> Columns:
    """
    >>> layout = Layout({"user_id": USER, "time": TIME, "lat": LAT}, ("user_id", "lat"), {})
    >>> match(layout, ["Local time", "Time (UTC)", "userId"])
    Columns(positions={'user_id': 2, 'time': 1}, missing=('lat',), utc=True)
    """
    titles = [str(title).strip().lower()[:100] for title in header]
    plain = [re.sub(r"[\W_]", "", _UTC.sub("", _UNIT.sub("", title))) for title in titles]
    found: dict[str, int] = {}
    for field, text in layout.names.items():
        names = text.split()
        ranked = [(not _UTC.search(titles[i]), names.index(n), i) for i, n in enumerate(plain) if n in names]
        found[field] = next((i for *_, i in sorted(ranked) if i not in found.values()), -1)
    if found.get("time") == -1:
        found["time"], found["date"] = found.get("date", -1), -1
    return Columns(
        {field: found[field] for field in layout.names if found[field] >= 0},
        tuple(field for field in layout.required if found[field] < 0),
        found.get("time", -1) >= 0 and bool(_UTC.search(titles[found["time"]])),
    )
