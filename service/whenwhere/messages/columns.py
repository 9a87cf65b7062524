"""Finds the wanted fields among the names of a table's columns or an object's keys."""

import re
from collections.abc import Iterable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, NamedTuple

from pydantic_core import from_json

from whenwhere.errors import UserError

LAT = "lat latitude latdeg latitudedeg"
LON = "lon lng long longitude londeg longitudedeg"
USER = "userid user uid personid person memberid customerid deviceid username"
TIME = "time timestamp datetime checkintime checkedinat eventtime ts epoch unixtime unixtimestamp localtime"
DATE = "date checkindate eventdate localdate localdatetime createdat day"
"""These hold the day where a time column holds only the clock, and the whole time where there is none."""

type Paths = Mapping[str, tuple[str, ...]]
"""For some fields, where to look, in order. One with nowhere to look is passed over."""
type Cells = dict[str, Any]
"""The value of each of a layout's fields that has a column."""
NO_PATHS: Paths = MappingProxyType({})
ABSENT = ""

_UNIT = re.compile(r"\([^.]*\)|\[.*\]|[_ ](ms|s)\W*$")
_UTC = re.compile(r"(utc|gmt)(?! ?[+−-] ?\d)")
_LIKE_A_TIME = re.compile(r"(time|timestamp|ed_?at|[_ ]at|[_ ]ts|epoch)$")
_OF_SOMETHING_ELSE = re.compile(
    "creat|updat|modif|insert|import|upload|receiv|ingest|sync|server|process|delet|expir|accept|confirm|approv"
    "|end|finish|left|leave|depart|dwell|elapsed|local"
)
"""The times of a database's bookkeeping and of a visit's end, and the same time on another clock."""


class Layout(NamedTuple):
    """The fields of one kind of record."""

    names: Mapping[str, str]
    """For each field, its usual column names, best first."""
    required: tuple[str, ...]
    headerless: Mapping[int, str]
    """The columns of well-known downloads that have no header, by their number."""
    flag: str = ""
    """The one that gives `paths`."""
    paths: Paths = NO_PATHS
    guesses: bool = True
    """Otherwise a field without a path goes by its own name alone."""

    def mapped(self, paths: Paths) -> Layout:
        if unknown := paths.keys() - self.names.keys():
            known = ", ".join(list(self.names)[:15])
            raise UserError(f"{self.flag}: there is no field {min(unknown)!r}; the fields are {known}")
        return self._replace(paths=paths)


class Location(NamedTuple):
    column: int
    path: tuple[str, ...]
    """Into the column's value."""


class Columns(NamedTuple):
    header: tuple[str, ...]
    positions: dict[str, int]
    """Of each field that is simply a column."""
    sources: dict[str, list[Location]]
    """Of those that lie inside one, or may be in several."""
    missing: tuple[str, ...]
    """Required fields that have neither."""
    utc: bool
    """Whether the time column's name says UTC."""
    other_times: tuple[str, ...]
    """Columns that could as well be the time as the one that was guessed."""

    def pick(self, values: Sequence[Any]) -> Cells:
        cells = {field: values[position] for field, position in self.positions.items()}
        for field, sources in self.sources.items():
            for column, path in sources:
                cells[field] = value = dig(values[column], path)
                if value is not None and value is not ABSENT:
                    break
        return cells

    def used(self) -> set[int]:
        return {*self.positions.values(), *(source.column for own in self.sources.values() for source in own)}

    def ignored(self) -> list[str]:
        used = self.used()
        return [title for column, title in enumerate(self.header) if column not in used and title]

    def titles(self) -> dict[str, str]:
        """Where each field is."""
        paths = {field: [(self.header[one.column], *one.path) for one in own] for field, own in self.sources.items()}
        plain = {field: self.header[column] for field, column in self.positions.items()}
        return plain | {field: " or ".join(map(".".join, own)) for field, own in paths.items()}


def dig(value: Any, path: Iterable[str]) -> Any:
    """Also through JSON that is held as text.

    >>> dig({"data": '{"at": [2.35, 48.86]}'}, ["data", "at", "1"]), dig({"data": None}, ["data", "at"])
    (48.86, '')
    """
    try:
        for step in path:
            value = from_json(value) if isinstance(value, str) else value
            value = value[step] if isinstance(value, Mapping) else value[int(step)]
    except LookupError, TypeError, ValueError:
        return ABSENT
    return value


def match(layout: Layout, header: Iterable[object]) -> Columns:
    """
    >>> layout = Layout({"user_id": USER, "time": TIME, "lat": LAT}, ("user_id", "lat"), {})
    >>> columns = match(layout, ["Local time", "Time (UTC)", "userId", "coords"])
    >>> columns.titles(), columns.missing, columns.utc
    ({'user_id': 'userId', 'time': 'Time (UTC)'}, ('lat',), True)
    >>> match(layout.mapped({"lat": ("coords.y",)}), columns.header).pick(["9:00", "8:00", "ana", {"y": 48.9}])
    {'user_id': 'ana', 'time': '8:00', 'lat': 48.9}
    """
    names = tuple(str(title).strip()[:200] for title in header)
    titles = [name.lower() for name in names]
    sources = {field: own for field, paths in layout.paths.items() if (own := _sources(paths, names))}
    found = {field: own[0].column for field, own in sources.items() if len(own) == 1 and not own[0].path}
    sources = {field: own for field, own in sources.items() if field not in found}
    unmapped = [field for field in layout.names if field not in layout.paths]
    if "point" in layout.paths:
        unmapped = [field for field in unmapped if field not in ("lat", "lon")]
    if layout.guesses:
        _guess({field: layout.names[field].split() for field in unmapped}, titles, found)
    else:
        found |= {field: names.index(field) for field in unmapped if field in names}
    present = found.keys() | sources.keys()
    if "point" in unmapped and {"lat", "lon"} <= present:
        found.pop("point", None)
    elif "point" in present:
        present |= {"lat", "lon"}
    is_guess = "time" in unmapped and "time" in found and titles[found["time"]] != "time"
    return Columns(
        header=names,
        positions={field: found[field] for field in layout.names if field in found},
        sources=sources,
        missing=tuple(field for field in layout.names if field in layout.required and field not in present),
        utc=bool(_UTC.search(titles[found["time"]] if "time" in found else " ".join(layout.paths.get("time", ())))),
        other_times=tuple(names[i] for i in _other_times(titles, found)) if is_guess else (),
    )


def _sources(paths: Iterable[str], names: tuple[str, ...]) -> list[Location]:
    """A column's own name may have dots in it."""
    found = []
    for steps in (tuple(path.split(".")) for path in paths):
        starts = (n for n in range(len(steps), 0, -1) if ".".join(steps[:n]) in names)
        if length := next(starts, 0):
            found.append(Location(names.index(".".join(steps[:length])), steps[length:]))
    return found


def _plain(title: str) -> str:
    return re.sub(r"[\W_]", "", _UTC.sub("", _UNIT.sub("", title)))


def _guess(usual: dict[str, list[str]], titles: list[str], found: dict[str, int]) -> None:
    plain = list(map(_plain, titles))
    for field, names in usual.items():
        free = (i for i, name in enumerate(plain) if name in names and i not in found.values())
        if ranked := sorted((not _UTC.search(titles[i]), names.index(plain[i]), i) for i in free):
            found[field] = ranked[0][-1]
    if "time" in usual and "time" not in found and "date" in found:
        found["time"] = found.pop("date")
    elif "date" in usual and "date" in found and _LIKE_A_TIME.search(titles[found["date"]]):
        del found["date"]


def _other_times(titles: list[str], found: dict[str, int]) -> list[int]:
    bare = [_UTC.sub("", _UNIT.sub("", title)).strip(" _") for title in titles]
    return [
        i
        for i, title in enumerate(bare)
        if i not in found.values()
        and (_LIKE_A_TIME.search(title) or title == "ts")
        and not _OF_SOMETHING_ELSE.search(title.replace("friend", ""))
        and title != bare[found["time"]]
    ]
