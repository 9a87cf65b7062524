"""How compiled code finds stays: a chain for each person, and a grid that says where anyone may be."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from whenwhere.common.arrays import Flags, Ints
from whenwhere.common.compiling import helper, kernel
from whenwhere.common.ids import Text, hash_id
from whenwhere.detector.grid import Grid, district_bits, mark
from whenwhere.places.sphere import point

NONE = -1


class Reach(NamedTuple):
    chord_m: float
    lone_life_s: float
    presence_s: float
    stay_s: float
    upload_s: float
    """How far behind the watermark a sighting can still make a meeting."""


class Index(NamedTuple):
    stays: Any
    held: Flags
    changed: Flags
    chains: NDArray[np.int32]
    grid: Grid
    districts: NDArray[np.uint16]
    """For each chain, the `district_bits` of its stays. Most friends are then passed over with one read."""


@kernel
def identify(stays: Any, slots: Ints, ids: Text, seeds: Ints, are_new: bool) -> None:
    """Fill in whose each stay is, from their packed ids, and where each new one is anchored."""
    position = 0
    for i in range(len(slots)):
        stay = stays[slots[i]]
        stay["person"], position = hash_id(ids, position, seeds[i])
        if are_new:
            stay["x"], stay["y"], stay["z"] = point(stay["lat"], stay["lon"])


@kernel
def enter_all(index: Index, reach: Reach, slots: Ints) -> None:
    for slot in slots:
        link(index, reach, slot)


@kernel
def stays_of(index: Index, person: int) -> Ints:
    slots, slot = [NONE], first_of(index, person)
    while slot != NONE:
        slots.append(slot)
        slot = next_of(index, slot)
    return np.array(slots)[1:]


@helper
def chain_of(index: Index, person: int) -> int:
    return person & (len(index.chains) - 1)


@helper
def enter(index: Index, reach: Reach, slot: int) -> None:
    index.held[slot] = index.changed[slot] = True
    link(index, reach, slot)


@helper
def link(index: Index, reach: Reach, slot: int) -> None:
    stay = index.stays[slot]
    chain = chain_of(index, stay["person"])
    stay["next"], index.chains[chain] = index.chains[chain], slot
    mark_stay(index, reach, stay)


@helper
def release(index: Index, slot: int) -> None:
    index.held[slot], index.changed[slot] = False, True


@helper
def first_of(index: Index, person: int) -> int:
    chain = chain_of(index, person)
    index.chains[chain] = slot = _held_from(index, np.int64(index.chains[chain]))
    return slot if slot == NONE or index.stays[slot]["person"] == person else _next(index, slot, person)


@helper
def next_of(index: Index, slot: int) -> int:
    """The same person's next stay."""
    return _next(index, slot, index.stays[slot]["person"])


@helper
def _next(index: Index, slot: int, person: int) -> int:
    while True:
        stay = index.stays[slot]
        stay["next"] = slot = _held_from(index, np.int64(stay["next"]))
        if slot == NONE or index.stays[slot]["person"] == person:
            return slot


@helper
def _held_from(index: Index, slot: Any) -> int:
    """Released stays drop out of a chain as it is walked."""
    while slot != NONE and not index.held[slot]:
        slot = np.int64(index.stays[slot]["next"])
    return int(slot)


@helper
def mark_stay(index: Index, reach: Reach, stay: Any) -> None:
    life_s = 0.0 if stay["phone"] else max(reach.presence_s * stay["member"], reach.lone_life_s)
    mark(index.grid, (stay["x"], stay["y"], stay["z"]), reach.chord_m, stay["seen"] + life_s)
    bits = district_bits((stay["x"], stay["y"], stay["z"]), 0.0, reach.chord_m)
    if stay["member"]:
        # When the meeting ends, the stay goes back to its own position.
        bits |= district_bits(point(stay["lat"], stay["lon"]), 0.0, reach.chord_m)
    index.districts[chain_of(index, stay["person"])] |= bits


@helper
def until_of(stay: Any, reach: Reach) -> float:
    """How long its person is taken to have been there."""
    return float(stay["seen"] if stay["phone"] else min(stay["left"], stay["seen"] + reach.lone_life_s))


@helper
def is_within(a: Any, b: Any, chord_m: float) -> bool:
    return bool((a["x"] - b["x"]) ** 2 + (a["y"] - b["y"]) ** 2 + (a["z"] - b["z"]) ** 2 <= chord_m**2)
