"""Tells check-ins from fixes, and keeps what each person's phone has lately been doing."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, count
from math import inf
from operator import attrgetter

import numpy as np

from whenwhere.common.arrays import Floats, Ints, Records
from whenwhere.common.table import Writes
from whenwhere.intake.phone_blocks import STATE, Blocks, pack, unpack
from whenwhere.intake.tracking import MARKED_FIX, PHONE, REPORT, UNMARKED, Rules, follow
from whenwhere.messages.inputs import CHECK_IN, FIX, CheckIn
from whenwhere.places.sphere import position
from whenwhere.settings import MeetingSettings

PHONES_TABLE = "phones"
_SWEEP_EVERY_S = 3600


class _Slots(dict[str, int]):
    """Numbers people in the order in which they are first asked for."""

    def __init__(self, users: Iterable[str] = ()) -> None:
        self.users = list(users)
        super().__init__(zip(self.users, count()))

    def __missing__(self, user: str) -> int:
        self[user] = slot = len(self)
        self.users.append(user)
        return slot


class Phones:
    def __init__(self, settings: MeetingSettings, stored: Mapping[bytes, bytes] | None = None) -> None:
        self._rules = Rules(*map(float, (settings.reach_m, settings.stay_s, settings.presence_s, settings.upload_s)))
        self._unmarked = {"auto": UNMARKED, CHECK_IN: 0, FIX: MARKED_FIX}[settings.default_kind]
        self._states, self._changed = np.zeros(0, STATE), np.zeros(0, bool)
        self._slots, self._blocks = _Slots(), Blocks()
        self._sweep_at = -inf
        for number, block in sorted((int(number), block) for number, block in (stored or {}).items()):
            users, states = unpack(block)
            self._blocks.add(number, slots := self._slots_of(users))
            self._states[slots] = states

    def follow(self, check_ins: Sequence[CheckIn], watermarks: Floats) -> tuple[Records, int]:
        """See `tracking.follow`."""
        reports = np.zeros(len(check_ins), REPORT)
        for field in "time", "lat", "lon", "accuracy_m":
            reports[field] = np.fromiter(map(attrgetter(field), check_ins), float, len(check_ins))
        kinds = {"": self._unmarked, CHECK_IN: 0, FIX: MARKED_FIX}
        # Whoever names a venue vouches for it, whatever their phone made of the position.
        vouched = np.array([bool(one.venue_id or one.venue_name) and one.kind != FIX for one in check_ins], bool)
        reports["kind"] = np.fromiter(
            map(kinds.__getitem__, map(attrgetter("kind"), check_ins)), np.uint8, len(reports)
        )
        reports["kind"][vouched] = 0
        reports["watermark"], reports["accuracy_m"][vouched] = watermarks, 0
        is_tracked = reports["kind"] > 0
        users = list(map(attrgetter("user_id"), compress(check_ins, is_tracked.tolist())))
        reports["phone"][is_tracked] = slots = self._slots_of(users)
        found: tuple[Records, int] = follow(self._states.view(PHONE), reports, self._rules)
        self._changed[slots] = True
        self._sweep(watermarks.max(initial=-inf))
        return found

    def erase(self, users: Iterable[str]) -> None:
        if slots := [self._slots[user] for user in users if user in self._slots]:
            self._states[slots], self._changed[slots] = np.zeros(1, STATE), False
            self._blocks.purge(np.isin(np.arange(len(self._slots)), slots))

    def flush(self) -> Writes:
        self._changed[changed := np.flatnonzero(self._changed)] = False
        (old, new), user_of = self._blocks.rewrite(changed), self._slots.users.__getitem__
        blocks = {number: pack(list(map(user_of, own.tolist())), self._states[own]) for number, own in new.items()}
        return {PHONES_TABLE: dict.fromkeys(old, b"") | blocks}

    def _slots_of(self, users: list[str]) -> Ints:
        slots = np.fromiter(map(self._slots.__getitem__, users), np.int64, len(users))
        if len(self._slots) > len(self._states):
            more = len(self._slots) * 5 // 4 - len(self._states)
            self._states = np.concatenate([self._states, np.zeros(more, STATE)])
            self._changed = np.concatenate([self._changed, np.zeros(more, bool)])
        return slots

    def _sweep(self, watermark: float) -> None:
        if watermark >= self._sweep_at:
            states, changed = self._states[: len(self._slots)], self._changed[: len(self._slots)]
            if not (is_kept := states.view(PHONE)["expires"] >= max(watermark, 1)).all():
                self._blocks.purge(~is_kept)
                self._blocks.close_ranks(is_kept)
                self._states, self._changed = states[is_kept], changed[is_kept]
                self._slots = _Slots(compress(self._slots, is_kept.tolist()))
            self._sweep_at = watermark + _SWEEP_EVERY_S


def positions_of(user: str, blocks: Iterable[bytes]) -> set[tuple[float, ...]]:
    """The time, latitude and longitude of each spot that is stored of their phone."""
    phones = (states.view(PHONE)[users.index(user)] for users, states in map(unpack, blocks) if user in users)
    spots = (phone[track][spot] for phone in phones for track in ("live", "late") for spot in ("here", "next"))
    return {(float(one["seen"]), *position(one[["x", "y", "z"]].item())) for one in spots if one["fixes"]}
