"""The compiled half of the detector: puts each check-in among its person's stays, and finds friends in reach.

Nearly all check-ins find nobody, and never leave this code. `stays.py` has the layout of its rows.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from whenwhere.common.arrays import Flags, Floats, Ints
from whenwhere.common.compiling import LEAN, kernel
from whenwhere.common.ids import Text, hash_id
from whenwhere.detector.grid import Grid, anyone_near, mark
from whenwhere.messages.friend_lists import JoinedLists, count_at, holds_at
from whenwhere.places.sphere import point

LONE_STAYS_KEPT = 24
_NONE, _KNOWN = -1, -2


class Reach(NamedTuple):
    chord_m: float
    lone_life_s: float
    presence_s: float


@kernel
def identify(stays: Any, slots: Ints, ids: Text, seeds: Ints) -> None:
    """Fill in whose each stay is, from their packed ids, and where each lone one is anchored."""
    position = 0
    for i in range(len(slots)):
        stay = stays[slots[i]]
        stay["person"], position = hash_id(ids, position, seeds[i])
        if not stay["member"]:
            stay["x"], stay["y"], stay["z"] = point(stay["lat"], stay["lon"])


@kernel
def index(stays: Any, slots: Ints, chains: Ints, grid: Grid, reach: Reach) -> None:
    for slot in slots:
        _link(stays, chains, slot)
        _mark(stays[slot], grid, reach)


@kernel
def match(
    stays: Any,
    held: Flags,
    changed: Flags,
    chains: Ints,
    grid: Grid,
    reach: Reach,
    slots: Ints,
    seeds: Ints,
    watermarks: Floats,
    friends: JoinedLists,
) -> Iterator[tuple[int, int, Ints]]:
    """Take in the new stays in `slots`, in order.

    Pauses at each that may make a meeting, with its index, its person's stay in a meeting in reach (or -1), and
    their friends' stays in reach. The caller may then change or release any of those stays.
    """
    nearby = [_NONE]
    for i in range(len(slots)):
        new = stays[slots[i]]
        if new["first"] < watermarks[i]:
            continue
        previous = _fit_in(stays, held, changed, chains, new, watermarks[i], reach)
        if previous == _KNOWN:
            continue
        own, new["friend_count"] = _NONE, count_at(friends, i, new["first"])
        if previous != _NONE:
            if stays[previous]["member"] and _in_reach(stays[previous], new, reach):
                own = previous
            stays[previous]["left"], changed[previous] = new["first"], True
        held[slots[i]] = changed[slots[i]] = True
        nearby.clear()
        if anyone_near(grid, (new["x"], new["y"], new["z"]), reach.chord_m, new["first"]):
            _find_friends(stays, held, chains, new, friends, i, seeds[i], reach, nearby)
        if own != _NONE or nearby:
            yield i, own, np.array(nearby)
            _mark_person(stays, held, chains, grid, new["person"], reach)
            for slot in nearby:
                _mark_person(stays, held, chains, grid, stays[slot]["person"], reach)
        if held[slots[i]]:
            _link(stays, chains, slots[i])
            _mark(new, grid, reach)


@register_jitable(**LEAN)
def _fit_in(stays: Any, held: Flags, changed: Flags, chains: Ints, new: Any, watermark: float, reach: Reach) -> int:
    """The stay that `new` follows, or `_KNOWN` if it is no news. Ends `new` where a later one begins."""
    time, previous, lone, briefest, shortest = new["first"], _NONE, 0, _NONE, np.inf
    chain = new["person"] & (len(chains) - 1)
    before, following = _NONE, chains[chain]
    while following != _NONE:
        slot, stay = following, stays[following]
        following = np.int64(stay["next"])
        if held[slot] and not stay["member"] and stay["first"] + reach.lone_life_s < watermark:
            held[slot], changed[slot] = False, True
        if not held[slot]:
            if before == _NONE:
                chains[chain] = following
            else:
                stays[before]["next"] = following
            continue
        before = slot
        if stay["person"] != new["person"]:
            continue
        if time > stay["seen"] or (time == stay["seen"] and _position(new) > _position(stay)):
            if stay["left"] > time:
                previous = slot
        elif _accounts_for(stay, new, reach):
            return _KNOWN
        else:
            new["left"] = min(new["left"], stay["first"] if stay["first"] > time else stay["seen"])
        if not stay["member"]:
            lone += 1
            if stay["left"] - stay["first"] < shortest:
                briefest, shortest = slot, stay["left"] - stay["first"]
    if lone >= LONE_STAYS_KEPT and briefest != _NONE:
        # A device that reports every second would fill memory. Its briefest stays matter least.
        held[briefest], changed[briefest] = False, True
    return previous


@register_jitable
def _find_friends(
    stays: Any,
    held: Flags,
    chains: Ints,
    new: Any,
    friends: JoinedLists,
    i: int,
    seed: int,
    reach: Reach,
    nearby: list[int],
) -> None:
    position, entry = friends.id_starts[i], 0
    while position < friends.id_ends[i]:
        friend, position = hash_id(friends.ids, position, seed)
        slot = chains[friend & (len(chains) - 1)] if holds_at(friends, i, entry, new["first"]) else _NONE
        entry += 1
        while slot != _NONE:
            if stays[slot]["person"] == friend and held[slot] and _in_reach(stays[slot], new, reach):
                nearby.append(slot)
            slot = np.int64(stays[slot]["next"])


@register_jitable(**LEAN)
def _in_reach(stay: Any, new: Any, reach: Reach) -> bool:
    """All but whether a meeting is still open, which its density decides."""
    time = new["first"]
    if time >= stay["left"] or not _within(stay, new, reach.chord_m):
        return False
    if stay["first"] > time:
        # The check-in is late: on time, it would have opened a lone group for this stay to find.
        return bool(stay["first"] <= time + reach.lone_life_s and stay["first"] < new["left"])
    return bool(time - stay["seen"] <= (reach.presence_s if stay["member"] else reach.lone_life_s))


@register_jitable(**LEAN)
def _accounts_for(stay: Any, late: Any, reach: Reach) -> bool:
    """Whether a late or repeated check-in only says again that its person was there."""
    repeat = late["seen"] == stay["seen"] and _position(late) == _position(stay)
    # A lone friend is drawn in through a check-in within reach of the anchor, so from up to twice as far.
    reaches = 2 if stay["member"] and late["seen"] < stay["seen"] else 1
    return bool(repeat or (stay["first"] <= late["first"] and _within(stay, late, reaches * reach.chord_m)))


@register_jitable(**LEAN)
def _position(stay: Any) -> tuple[float, float]:
    return stay["lat"], stay["lon"]


@register_jitable(**LEAN)
def _within(a: Any, b: Any, chord_m: float) -> bool:
    return bool((a["x"] - b["x"]) ** 2 + (a["y"] - b["y"]) ** 2 + (a["z"] - b["z"]) ** 2 <= chord_m**2)


@register_jitable(**LEAN)
def _link(stays: Any, chains: Ints, slot: int) -> None:
    chain = stays[slot]["person"] & (len(chains) - 1)
    stays[slot]["next"], chains[chain] = chains[chain], slot


@register_jitable(**LEAN)
def _mark(stay: Any, grid: Grid, reach: Reach) -> None:
    life_s = reach.presence_s if stay["member"] else reach.lone_life_s
    mark(grid, (stay["x"], stay["y"], stay["z"]), reach.chord_m, stay["seen"] + life_s)


@register_jitable(**LEAN)
def _mark_person(stays: Any, held: Flags, chains: Ints, grid: Grid, person: int, reach: Reach) -> None:
    slot = chains[person & (len(chains) - 1)]
    while slot != _NONE:
        if held[slot] and stays[slot]["person"] == person:
            _mark(stays[slot], grid, reach)
        slot = np.int64(stays[slot]["next"])
