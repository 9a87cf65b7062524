"""Faults that no single row shows."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence

import numpy as np
from tzfpy import get_tz

from whenwhere.errors import UserError
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import iso

SWAP_BACK = "to swap them back, give each one's column, as in --field lat=lon --field lon=lat"
_YEAR_S = 365.25 * 86_400
_FAR_YEARS = 5
_SAMPLE = 200
_POLAR = 85
_SLIPS: dict[str, Callable[[str], str]] = {
    "case": str.casefold,
    "padding": str.strip,
    "a trailing .0": lambda user: re.sub(r"(?<=\d)\.0+$", "", user),
    "leading zeros": lambda user: user.lstrip("0") if user.isdigit() else user,
}


def doubt_times(check_ins: Sequence[CheckIn]) -> Iterator[str]:
    """They are in order."""
    gaps = np.diff(np.fromiter((one.time for one in check_ins), float, len(check_ins)))
    if len(gaps) and gaps[before := int(gaps.argmax())] > _FAR_YEARS * _YEAR_S:
        few, edge = min((before + 1, before), (len(gaps) - before, before + 1))
        yield (
            f"{few:,} of the times, such as {iso(check_ins[edge].time)}, lie {gaps[before] / _YEAR_S:.0f} years from "
            "the rest; an epoch must count from 1970, where Apple's counts from 2001 and GPS's from 1980"
        )


def doubt_positions(check_ins: Sequence[CheckIn]) -> Iterator[str]:
    """Raises if nearly all are in Antarctica, and would be on other land the other way round."""
    sample = check_ins[:: len(check_ins) // _SAMPLE + 1]
    zones = [
        get_tz(one.lon, one.lat)
        for one in sample
        if abs(one.lat) < _POLAR and abs(one.lon) < _POLAR and not _is_remote(get_tz(one.lat, one.lon))
    ]
    if sum(zone.startswith("Antarctica") for zone in zones) > 0.9 * len(sample):
        raise UserError(f"the positions are in Antarctica, so lat and lon look swapped; {SWAP_BACK}")
    if sum(map(_is_remote, zones)) > 0.9 * len(sample):
        yield f"the positions are at sea, so lat and lon may be swapped; {SWAP_BACK}"


def _is_remote(zone: str) -> bool:
    return not zone or zone.startswith(("Etc/", "Antarctica"))


def doubt_ids(seen: Collection[str], friendships: Iterable[Friendship]) -> Iterator[str]:
    """`seen` are those who have checked in. Ids stay as written, so a slip leaves friends unjoined."""
    pairs = [(one.user_id, one.friend_id) for one in friendships]
    named = {user for pair in pairs for user in pair}
    if pairs and not any(user in seen and friend in seen for user, friend in pairs):
        yield (
            "no friendship joins two people who have check-ins; ids must be written alike, and check-ins have "
            f"{_some(set(seen) - named or seen)} where friendships have {_some(named.difference(seen) or named)}"
        )
    if "NULL" in named or "NULL" in seen:
        yield "NULL is among the ids, and counts as one person"
    unjoined = named.symmetric_difference(seen)
    for slip, mend in _SLIPS.items() if pairs else ():
        spellings = defaultdict[str, set[str]](set)
        for user in named.union(seen):
            if (mended := mend(user)) != user:
                spellings[mended] |= {user, mended} if mended in named or mended in seen else {user}
        if alike := [own for own in spellings.values() if len(own) > 1 and own & unjoined]:
            yield f"some ids differ only in {slip}, and count as different people: {_some(min(alike, key=min))}"


def _some(users: Iterable[str]) -> str:
    return " and ".join(map(repr, sorted(users)[:2]))
