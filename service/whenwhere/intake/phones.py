"""Tells check-ins from fixes, and keeps what each person's phone has lately been doing."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress, count
from math import inf
from operator import attrgetter
from typing import Any

import numpy as np

from whenwhere.common.arrays import Floats, Records
from whenwhere.common.table import Writes
from whenwhere.intake.tracking import MARKED_FIX, PHONE, REPORT, UNMARKED, Rules, follow
from whenwhere.messages.inputs import CHECK_IN, FIX, CheckIn
from whenwhere.places.sphere import position
from whenwhere.settings import MeetingSettings

PHONES_TABLE = "phones"
_SWEEP_EVERY_S = 3600
_STORED = f"S{PHONE.itemsize}"
"""numpy drops trailing zeros from such strings, so that a phone with no backlog stays small."""


class _Slots(dict[str, int]):
    """Numbers people in the order in which they are first asked for."""

    def __missing__(self, user: str) -> int:
        self[user] = slot = len(self)
        return slot


class Phones:
    def __init__(self, settings: MeetingSettings, stored: Mapping[bytes, bytes] | None = None) -> None:
        self._rules = Rules(*map(float, (settings.reach_m, settings.stay_s, settings.presence_s, settings.upload_s)))
        self._unmarked = {"auto": UNMARKED, CHECK_IN: 0, FIX: MARKED_FIX}[settings.default_kind]
        self._states = np.array(list((stored or {}).values()), _STORED)
        self._slots = _Slots(zip(map(bytes.decode, stored or ()), count()))
        self._changed: dict[str, bytes] = {}
        self._sweep_at = -inf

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
        reports["phone"][is_tracked] = slots = np.fromiter(map(self._slots.__getitem__, users), np.int64, len(users))
        if len(self._slots) > len(self._states):
            self._states = np.concatenate(
                [self._states, np.zeros(len(self._slots) * 5 // 4 - len(self._states), _STORED)]
            )
        found: tuple[Records, int] = follow(self._states.view(PHONE), reports, self._rules)
        self._changed.update(zip(users, self._states[slots].tolist(), strict=True))
        self._sweep(watermarks.max(initial=-inf))
        return found

    def erase(self, users: Iterable[str]) -> None:
        for user in filter(self._slots.__contains__, users):
            self._states[self._slots[user]] = self._changed[user] = b""

    def flush(self) -> Writes:
        changed, self._changed = self._changed, {}
        return {PHONES_TABLE: changed}

    def _sweep(self, watermark: float) -> None:
        if watermark >= self._sweep_at:
            states = self._states[: len(self._slots)]
            is_kept = (states.view(PHONE)["expires"] >= watermark) & (states != b"")
            if not is_kept.all():
                self._changed |= dict.fromkeys(compress(self._slots, (~is_kept).tolist()), b"")
                self._states, self._slots = (
                    states[is_kept],
                    _Slots(zip(compress(self._slots, is_kept.tolist()), count())),
                )
            self._sweep_at = watermark + _SWEEP_EVERY_S


def positions_in(stored: bytes) -> list[Any]:
    """The time, latitude and longitude of each spot that a phone's state holds."""
    [phone] = np.array([stored], _STORED).view(PHONE)
    spots = (phone[track][spot] for track in ("live", "late") for spot in ("here", "next"))
    return [(float(one["seen"]), *position(one[["x", "y", "z"]].item())) for one in spots if one["fixes"]]
