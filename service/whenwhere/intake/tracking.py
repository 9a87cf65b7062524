"""Turns a phone's fixes into visits, one fix at a time.

A visit is a run of fixes that stay near their mean for long enough, as in Li et al., "Mining User Similarity Based on
Location History" (2008). Unlike theirs it outlasts stray fixes and silences, and is reported while it goes on.
"""

from typing import Any, NamedTuple

import numpy as np

from whenwhere.common.arrays import Records
from whenwhere.common.compiling import helper, kernel
from whenwhere.messages.sightings import ARRIVED, CHECKED_IN, GLIMPSED, LEFT, RETRACTED, RUN_GAP_S, SIGHTING, STAYED
from whenwhere.places.sphere import Point, point, position

UNMARKED, MARKED_FIX = 1, 2
REPORT = np.dtype(
    [
        ("time", "f8"),
        ("lat", "f8"),
        ("lon", "f8"),
        ("accuracy_m", "f8"),
        ("watermark", "f8"),
        ("phone", "i4"),
        ("kind", "u1"),
    ]
)
"""One that is of neither kind is a check-in, and has no phone."""

QUICK_S = 6 * 60
"""Two unmarked records this close together are a run. Further apart it takes three."""
SURE_RUN = 6
SURE_FOR_S = 86_400
"""After a run of that many, a person's unmarked records are fixes for this long, even the first after a silence."""
_PASSING_S = 60
"""A spot that is not yet a visit is given up once the phone has been elsewhere for this long."""
_MOST_SIGHTINGS = 6
"""That one report can make."""
_BEST_ACCURACY_M = 15
_UNSURE_KEPT_S = 2 * 3600

_SPOT = [("first", "f8"), ("seen", "f8"), ("x", "f8"), ("y", "f8"), ("z", "f8"), ("weight", "f4"), ("fixes", "u4")]
_TRACK = [
    ("last", "f8"),
    ("unbroken_from", "f8"),
    ("last_unmarked", "f8"),
    ("run", "u2"),  # of unmarked records
    ("in_run", "?"),
    ("away", "u1"),  # fixes in a row that were not `here`
    ("first_check_in", "f8"),  # the times of the run's first records, which went on as check-ins
    ("second_check_in", "f8"),
    ("here", _SPOT),
    ("told", "f8"),  # how far the visit `here` has been reported; zero until it is one
    ("next", _SPOT),
]
PHONE = np.dtype([("expires", "f8"), ("sure_until", "f8"), ("live", _TRACK), ("late", _TRACK)])
"""Fixes from before the latest follow a track of their own, since a phone may send its backlog while it goes on."""


class Rules(NamedTuple):
    reach_m: float
    stay_s: float
    silence_s: float
    """The longest that a visit outlasts."""
    kept_s: float


@kernel
def follow(phones: Any, reports: Any, rules: Rules) -> tuple[Records, int]:
    """Sightings, whose `order` is the number of the report that made each, and how many reports were too vague."""
    out, count, vague = np.empty(len(reports) + _MOST_SIGHTINGS, SIGHTING), 0, 0
    for number in range(len(reports)):
        if count + _MOST_SIGHTINGS > len(out):
            out = np.concatenate((out, out))
        report, start = reports[number], count
        vague += report["accuracy_m"] > rules.reach_m
        if report["kind"]:
            count = _take(phones[report["phone"]], report, rules, out, count)
        else:
            count = _check_in(report, rules, out, count)
        for made in out[start:count]:
            made["order"], made["watermark"] = number, report["watermark"]
    return out[:count], vague


@helper
def _take(phone: Any, report: Any, rules: Rules, out: Any, count: int) -> int:
    time, live = report["time"], phone["live"]
    if report["watermark"] > phone["expires"]:
        phone["sure_until"] = 0
        _clear_track(live)
        _clear_track(phone["late"])
    is_fix = report["kind"] == MARKED_FIX or time <= phone["sure_until"]
    if live["unbroken_from"] <= time < live["last"] and (is_fix or live["run"] > 2):
        return count
    track = live if time >= live["last"] else phone["late"]
    if time < track["last"]:
        count = _leave(track, out, count)
        _clear_track(track)
    gap_s = time - track["last"]
    is_after_gap = gap_s > RUN_GAP_S
    track["last"], track["unbroken_from"] = time, time if is_after_gap else track["unbroken_from"]
    if report["kind"] == UNMARKED:
        is_fix |= _count_in_run(phone, track, time)
    if is_after_gap and not is_fix:
        count = _leave(track, out, count)
    kept_s = rules.kept_s if is_fix or track["told"] else _UNSURE_KEPT_S
    phone["expires"] = max(phone["expires"], max(time, report["watermark"]) + kept_s)
    if report["accuracy_m"] <= rules.reach_m:
        count = _move(track, report, rules, out, count)
    if not is_fix:
        if track["run"] == 1:
            track["first_check_in"] = time
        else:
            track["second_check_in"] = time
        return _check_in(report, rules, out, count)
    here = track["here"]
    if 2 * rules.stay_s <= gap_s <= RUN_GAP_S and (here["first"] == time or track["next"]["first"] == time):
        count = _emit(out, count, GLIMPSED, time, time, time, report["lat"], report["lon"])
    is_due = here["seen"] - (track["told"] or here["first"]) >= rules.stay_s
    if report["kind"] == UNMARKED and (is_due or track["run"] > 2):
        for taken in (track["first_check_in"], track["second_check_in"]):
            if taken:
                count = _emit(out, count, RETRACTED, taken, taken, taken, report["lat"], report["lon"])
        track["first_check_in"] = track["second_check_in"] = 0
    return _tell(track, STAYED if track["told"] else ARRIVED, out, count) if is_due else count


@helper
def _count_in_run(phone: Any, track: Any, time: float) -> bool:
    gap_s, track["last_unmarked"] = time - track["last_unmarked"], time
    if gap_s > RUN_GAP_S:
        track["run"] = track["first_check_in"] = track["second_check_in"] = 0
    if gap_s > 0:
        track["run"] = min(track["run"] + 1, SURE_RUN)
        track["in_run"] = track["run"] > 2 or gap_s <= QUICK_S
    if track["run"] == SURE_RUN:
        phone["sure_until"] = max(phone["sure_until"], time + SURE_FOR_S)
    return bool(track["in_run"])


@helper
def _move(track: Any, report: Any, rules: Rules, out: Any, count: int) -> int:
    time, fix, here, other = report["time"], point(report["lat"], report["lon"]), track["here"], track["next"]
    radius_m = max(rules.reach_m, 2 * report["accuracy_m"])
    if here["fixes"] and time - here["seen"] > (2 * RUN_GAP_S if track["away"] else rules.silence_s):
        count = _move_on(track, out, count)
        if time - here["seen"] > rules.silence_s:
            count = _leave(track, out, count)
    from_here_m = _distance_m(here, fix) if here["fixes"] else 0.0
    # Otherwise the fixes of a place just out of reach, some of which stray back, would never part from the last.
    if from_here_m <= radius_m and not (other["fixes"] > 2 and _distance_m(other, fix) < from_here_m):
        _add(here, time, fix, report["accuracy_m"])
        track["away"] = 0
        _clear(other)
        return count
    if _distance_m(other, fix) > radius_m:
        _clear(other)
    _add(other, time, fix, report["accuracy_m"])
    track["away"] = min(track["away"] + 1, 2)
    if track["away"] == 2 and time - here["seen"] >= (rules.stay_s if track["told"] else _PASSING_S):
        return _move_on(track, out, count)
    return count


@helper
def _add(spot: Any, time: float, fix: Point, accuracy_m: float) -> None:
    weight = (_BEST_ACCURACY_M / max(accuracy_m, _BEST_ACCURACY_M)) ** 2
    spot["first"], spot["seen"] = spot["first"] or time, time
    spot["fixes"] += 1
    spot["weight"] += weight
    share = weight / spot["weight"] if spot["fixes"] > 1 else 1.0
    spot["x"] += share * (fix[0] - spot["x"])
    spot["y"] += share * (fix[1] - spot["y"])
    spot["z"] += share * (fix[2] - spot["z"])


@helper
def _distance_m(spot: Any, fix: Point) -> float:
    return float(((spot["x"] - fix[0]) ** 2 + (spot["y"] - fix[1]) ** 2 + (spot["z"] - fix[2]) ** 2) ** 0.5)


@helper
def _move_on(track: Any, out: Any, count: int) -> int:
    count = _tell(track, LEFT, out, count) if track["told"] else count
    here, other, track["told"], track["away"] = track["here"], track["next"], 0, 0
    here["first"], here["seen"], here["weight"], here["fixes"] = (
        other["first"],
        other["seen"],
        other["weight"],
        other["fixes"],
    )
    here["x"], here["y"], here["z"] = other["x"], other["y"], other["z"]
    _clear(other)
    return count


@helper
def _leave(track: Any, out: Any, count: int) -> int:
    _clear(track["next"])
    return _move_on(track, out, count)


@helper
def _clear(spot: Any) -> None:
    spot["first"] = spot["seen"] = spot["x"] = spot["y"] = spot["z"] = spot["weight"] = spot["fixes"] = 0


@helper
def _clear_track(track: Any) -> None:
    track["last"] = track["unbroken_from"] = track["last_unmarked"] = track["told"] = track["run"] = track["away"] = 0
    track["first_check_in"] = track["second_check_in"] = 0
    _clear(track["here"])
    _clear(track["next"])


@helper
def _tell(track: Any, kind: int, out: Any, count: int) -> int:
    here = track["here"]
    (lat, lon), since = position((here["x"], here["y"], here["z"])), track["told"] or here["first"]
    track["told"] = here["seen"]
    count = _emit(out, count, kind, here["first"], here["seen"], since, np.round(lat, 6), np.round(lon, 6))
    out[count - 1]["every_s"] = min((here["seen"] - here["first"]) / (here["fixes"] - 1), RUN_GAP_S)
    return count


@helper
def _check_in(report: Any, rules: Rules, out: Any, count: int) -> int:
    if report["accuracy_m"] > rules.reach_m:
        return count
    return _emit(out, count, CHECKED_IN, report["time"], report["time"], report["time"], report["lat"], report["lon"])


@helper
def _emit(out: Any, count: int, kind: int, first: float, seen: float, since: float, lat: float, lon: float) -> int:
    made = out[count]
    made["kind"], made["first"], made["seen"], made["since"], made["lat"], made["lon"] = (
        kind,
        first,
        seen,
        since,
        lat,
        lon,
    )
    made["place"], made["friends"], made["venue_sum"], made["every_s"] = 0, 0, 0, RUN_GAP_S
    made["fame"], made["is_rise"] = 0, False
    return count + 1
