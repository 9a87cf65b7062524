"""The compiled half of the detector: puts each sighting among its person's stays, and finds friends in reach.

Nearly all check-ins find nobody, and never leave this code. `stays.py` has the layout of its rows.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numba.extending import register_jitable

from whenwhere.common.arrays import Floats, Ints
from whenwhere.common.compiling import helper, kernel
from whenwhere.common.ids import hash_id
from whenwhere.detector.fitting_in import KNOWN, fit_check_in, fit_visit, retract
from whenwhere.detector.grid import anyone_near, district_bits
from whenwhere.detector.index import (
    NONE,
    Index,
    Reach,
    chain_of,
    enter,
    first_of,
    is_within,
    mark_stay,
    next_of,
    until_of,
)
from whenwhere.messages.friend_lists import JoinedLists, count_at, entries_at, holds_at
from whenwhere.messages.sightings import CHECKED_IN, LEFT, RETRACTED

SHORT_VISIT_S = 3 * 3600
_DOUBT = 0.1
"""The share of the reach by which the distance between two of the shortest visits may be out."""
TOO_LATE, REPEATED = 1, 2


@kernel
def match(
    index: Index, reach: Reach, sightings: Any, slots: Ints, seeds: Ints, friends: JoinedLists, due: Floats, notes: Any
) -> Iterator[tuple[int, int, int, Ints]]:
    """Take in the new stays in `slots`, in order.

    Pauses at each that may make a meeting, with its number, its stay, its person's stay in a meeting in reach (or
    `NONE`), and their friends' stays in reach. The caller may then change or release any of those stays. Also pauses,
    with no stay, before the first whose watermark is past `due[0]`.
    """
    stays, nearby, best = index.stays, [NONE], [NONE]
    chosen, chosen_own, chosen_rank = NONE, NONE, (np.inf, 0)
    for i in range(len(slots)):
        sighting, slot, own, since = sightings[i], slots[i], NONE, sightings[i]["since"]
        if sighting["watermark"] > due[0]:
            yield i, NONE, NONE, slots[:0].copy()
        if sighting["seen"] < sighting["watermark"] - reach.upload_s:
            notes[i], slot = TOO_LATE * (sighting["kind"] < LEFT), KNOWN
        elif sighting["kind"] == CHECKED_IN:
            own = fit_check_in(index, reach, slot, sighting["watermark"])
            slot = KNOWN if own == KNOWN else slot
        elif sighting["kind"] == RETRACTED:
            slot = retract(index, stays[slot])
        else:
            slot, since, was_visit = fit_visit(index, reach, slot, sighting["watermark"])
            notes[i] = REPEATED * (was_visit and slot != slots[i])
        if slot != KNOWN:
            new = stays[slot]
            if slot == slots[i]:
                new["friend_count"] = count_at(friends, sighting["friends"], new["first"])
                enter(index, reach, slot)
            nearby.clear()
            rank = (np.inf, 0)
            if anyone_near(index.grid, (new["x"], new["y"], new["z"]), reach.chord_m, new["first"]):
                rank = _find_friends(index, reach, new, since, friends, sighting["friends"], seeds[i], nearby)
            rank = (-np.inf, 0) if own != NONE else rank
            if rank < chosen_rank:
                nearby, best, chosen, chosen_own, chosen_rank = best, nearby, i, own, rank
                slots[i] = slot
        # Of a person's check-ins at one instant only one can make a meeting, and where they lie does not decide which.
        if chosen != NONE and not _has_twin(stays, sightings, slots, i):
            yield chosen, slots[chosen], chosen_own, np.array(best)
            _settle(index, reach, stays[slots[chosen]]["person"])
            for other in best:
                _settle(index, reach, stays[other]["person"])
            chosen, chosen_rank = NONE, (np.inf, 0)


@helper
def _has_twin(stays: Any, sightings: Any, slots: Ints, i: int) -> bool:
    if i + 1 == len(slots) or sightings[i]["kind"] != CHECKED_IN or sightings[i + 1]["kind"] != CHECKED_IN:
        return False
    one, other = stays[slots[i]], stays[slots[i + 1]]
    return bool(one["person"] == other["person"] and one["first"] == other["first"])


@register_jitable
def _find_friends(
    index: Index, reach: Reach, new: Any, since: float, friends: JoinedLists, start: int, seed: int, nearby: list[int]
) -> tuple[float, int]:
    """Returns when the earliest of them came, and their place in the friend list."""
    (entries, position), earliest = entries_at(friends, start), (np.inf, 0)
    around = district_bits((new["x"], new["y"], new["z"]), reach.chord_m, reach.chord_m)
    for entry in range(entries):
        friend, position = hash_id(friends.text, position, seed)
        may_be_near = index.districts[chain_of(index, friend)] & around
        slot = first_of(index, friend) if may_be_near and holds_at(friends, start, entry, new["seen"]) else NONE
        while slot != NONE:
            if _in_reach(index.stays[slot], new, since, reach):
                nearby.append(slot)
                if index.stays[slot]["first"] < earliest[0]:
                    earliest = index.stays[slot]["first"], entry
            slot = next_of(index, slot)
    return earliest


@helper
def _in_reach(stay: Any, new: Any, since: float, reach: Reach) -> bool:
    """All but whether a meeting is still open, which its density decides."""
    time = new["first"]
    if not is_within(stay, new, reach.chord_m):
        return False
    if stay["phone"] or new["phone"]:
        return _overlaps(stay, new, since, reach)
    if time >= stay["left"] or time > (stay["met_until"] or np.inf):
        return False
    if stay["first"] > time:
        # The check-in is late: on time, it would have opened a lone group for this stay to find.
        return bool(stay["first"] <= time + reach.lone_life_s and stay["first"] < new["left"])
    return bool(time - stay["seen"] <= (reach.presence_s if stay["member"] else reach.lone_life_s))


@helper
def _overlaps(stay: Any, new: Any, since: float, reach: Reach) -> bool:
    """Whether two were together for as long as a visit takes, allowing for the time between their fixes."""
    until = min(until_of(stay, reach), until_of(new, reach))
    overlap_s = until - max(stay["first"], new["first"])
    shorter_s = min(until_of(stay, reach) - stay["first"], until_of(new, reach) - new["first"])
    # A centre steadies as its visit goes on, and a meeting that is found later still starts from the arrival.
    if not is_within(stay, new, reach.chord_m * (1 - _DOUBT * (reach.stay_s / max(shorter_s, reach.stay_s)) ** 0.5)):
        return False
    if shorter_s == 0:
        # One fix may be a friend driving past, which is why a home or an office, where people stay long, is left out.
        return overlap_s >= 0 and (_was_short(stay) or _was_short(new)) and stay["phone"] and new["phone"]
    return bool(until > since and overlap_s > max(reach.stay_s - (stay["every_s"] + new["every_s"]) / 2, 0))


@helper
def _was_short(visit: Any) -> bool:
    return bool(0 < visit["left"] - visit["first"] <= SHORT_VISIT_S)


@helper
def _settle(index: Index, reach: Reach, person: int) -> None:
    """Someone who is now in a meeting can be found there for longer, and not where they also checked in just then."""
    slot = first_of(index, person)
    while slot != NONE:
        stay = index.stays[slot]
        mark_stay(index, reach, stay)
        twin = first_of(index, person) if stay["member"] and not stay["phone"] else NONE
        while twin != NONE:
            other = index.stays[twin]
            if other["first"] == stay["seen"] < other["left"] and not (other["member"] or other["phone"]):
                other["left"], index.changed[twin] = other["first"], True
            twin = next_of(index, twin)
        slot = next_of(index, slot)
