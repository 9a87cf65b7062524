"""What a sighting means for its own person's other stays."""

from typing import Any

import numpy as np

from whenwhere.common.compiling import helper
from whenwhere.detector.index import NONE, Index, Reach, first_of, is_within, mark_stay, next_of, release
from whenwhere.messages.sightings import RUN_GAP_S

LONE_STAYS_KEPT = 24
"""Of those within `_CROWDED_S` of each other."""
_CROWDED_S = 2 * 3600
KNOWN = -2


@helper
def fit_check_in(index: Index, reach: Reach, slot: int, watermark: float) -> int:
    """Returns the person's stay in a meeting in reach, or `KNOWN` if it is no news. Ends the one before."""
    new = index.stays[slot]
    time, own, lone, briefest, shortest = new["first"], NONE, 0, NONE, np.inf
    slot = first_of(index, new["person"])
    while slot != NONE:
        stay = index.stays[slot]
        if not (_dropped(index, reach, slot, watermark) or stay["phone"]):
            if _accounts_for(stay, new, reach):
                return KNOWN
            if time < stay["seen"]:
                new["left"] = min(new["left"], stay["first"] if stay["first"] > time else stay["seen"])
            if not stay["member"] and abs(stay["first"] - time) <= _CROWDED_S:
                lone += 1
                if stay["left"] - stay["first"] < shortest:
                    briefest, shortest = slot, stay["left"] - stay["first"]
        slot = next_of(index, slot)
    slot = first_of(index, new["person"])
    while slot != NONE:
        stay = index.stays[slot]
        if stay["seen"] < time < stay["left"] and not stay["phone"]:
            is_open = stay["member"] and not stay["met_until"] and time - stay["seen"] <= reach.presence_s
            own = slot if is_open and is_within(stay, new, reach.chord_m) else own
            stay["left"], index.changed[slot] = time, True
        slot = next_of(index, slot)
    if lone >= LONE_STAYS_KEPT and briefest != NONE:
        # A device that checks in every second would fill memory. Its briefest stays matter least.
        release(index, briefest)
    return own


@helper
def _accounts_for(stay: Any, late: Any, reach: Reach) -> bool:
    """Whether a late or repeated check-in only says again that its person was there."""
    time = late["first"]
    if time == stay["seen"]:
        return bool(stay["member"] or (late["lat"] == stay["lat"] and late["lon"] == stay["lon"]))
    if time > stay["seen"]:
        return bool(time <= stay["met_until"] and time < stay["left"] and is_within(stay, late, reach.chord_m))
    # A lone friend is drawn in through a check-in within reach of the anchor, so from up to twice as far.
    return bool(stay["first"] <= time and is_within(stay, late, 2 * reach.chord_m))


@helper
def fit_visit(index: Index, reach: Reach, slot: int, watermark: float) -> tuple[int, float, bool]:
    """Returns its stay, which may be one that it carries on, from when on it is news, and if that was a visit."""
    new, known = index.stays[slot], NONE
    other = first_of(index, new["person"])
    while other != NONE:
        stay, is_near = index.stays[other], is_within(index.stays[other], new, reach.chord_m)
        if _dropped(index, reach, other, watermark):
            pass
        elif not stay["phone"]:
            _cut_short(index, other, new, is_near)
        elif stay["first"] == new["first"] or (is_near and _apart_s(stay, new) <= RUN_GAP_S):
            known = other if known == NONE or stay["seen"] > index.stays[known]["seen"] else known
        other = next_of(index, other)
    if known != NONE and new["seen"] == new["first"]:
        return KNOWN, 0.0, False
    if known == NONE:
        return slot, new["first"], False
    stay, index.changed[known] = index.stays[known], True
    since, was_visit = stay["seen"] if new["first"] >= stay["first"] else new["first"], stay["seen"] > stay["first"]
    if new["seen"] >= stay["seen"]:
        stay["seen"], stay["left"], stay["lat"], stay["lon"] = new["seen"], new["left"], new["lat"], new["lon"]
        stay["x"], stay["y"], stay["z"], stay["every_s"] = new["x"], new["y"], new["z"], new["every_s"]
        stay["place"] = stay["place"] if was_visit else new["place"]
    stay["first"] = min(stay["first"], new["first"])
    mark_stay(index, reach, stay)
    return known, since, was_visit


@helper
def _apart_s(one: Any, other: Any) -> float:
    return float(max(one["first"], other["first"]) - min(one["seen"], other["seen"]))


@helper
def _cut_short(index: Index, slot: int, visit: Any, is_near: bool) -> None:
    """A check-in lasts only until its person's phone leaves the place, or turns up at another."""
    stay, left = index.stays[slot], visit["left"] if is_near else visit["first"]
    if stay["seen"] < left < stay["left"] and visit["seen"] > visit["first"]:
        stay["left"], stay["tracked"], index.changed[slot] = left, True, True


@helper
def retract(index: Index, fix: Any) -> int:
    """The stay is kept, so that a repeat of the record is known."""
    slot = first_of(index, fix["person"])
    while slot != NONE:
        stay = index.stays[slot]
        if stay["first"] <= fix["first"] <= stay["seen"] and not stay["phone"]:
            stay["left"], stay["tracked"], index.changed[slot] = stay["seen"], True, True
        slot = next_of(index, slot)
    return KNOWN


@helper
def _dropped(index: Index, reach: Reach, slot: int, watermark: float) -> bool:
    """One batch of history can span months, and a chain must not grow with it."""
    stay = index.stays[slot]
    is_open = stay["member"] and (stay["phone"] or not stay["met_until"])
    if not is_open and max(stay["seen"] + reach.presence_s, stay["met_until"]) < watermark - reach.upload_s:
        release(index, slot)
    return not index.held[slot]
