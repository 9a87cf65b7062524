"""Tells check-ins from fixes, and keeps what each person's phone has lately been doing."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from math import inf
from operator import attrgetter
from typing import Any

import numpy as np

from whenwhere.common.arrays import Floats, Records
from whenwhere.common.ids import numbered
from whenwhere.common.table import Writes
from whenwhere.intake.tracking import MARKED_FIX, PHONE, REPORT, UNMARKED, Rules, follow
from whenwhere.messages.inputs import CHECK_IN, FIX, CheckIn
from whenwhere.places.sphere import position
from whenwhere.settings import MeetingSettings

PHONES_TABLE = "phones"
_SWEEP_EVERY_S = 3600
_STORED = f"S{PHONE.itemsize}"
"""numpy drops trailing zeros from such strings, so that a phone with no backlog stays small."""


class Phones:
    def __init__(self, settings: MeetingSettings, stored: Mapping[bytes, bytes] | None = None) -> None:
        self._rules = Rules(*map(float, (settings.reach_m, settings.stay_s, settings.presence_s, settings.upload_s)))
        self._unmarked = {"auto": UNMARKED, CHECK_IN: 0, FIX: MARKED_FIX}[settings.default_kind]
        self._states = {user.decode(): state for user, state in (stored or {}).items()}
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
        reports["kind"] = np.where(vouched, 0, [kinds[one.kind] for one in check_ins])
        reports["watermark"], reports["accuracy_m"][vouched] = watermarks, 0
        is_tracked = reports["kind"] > 0
        users, numbers = numbered([one.user_id for one in compress(check_ins, is_tracked.tolist())])
        reports["phone"][is_tracked] = numbers
        phones = np.array([self._states.get(user, b"") for user in users], _STORED)
        found: tuple[Records, int] = follow(phones.view(PHONE), reports, self._rules)
        states = dict(zip(users, phones.tolist(), strict=True))
        self._states |= states
        self._changed |= states
        self._sweep(watermarks.max(initial=-inf))
        return found

    def erase(self, users: Iterable[str]) -> None:
        self._changed |= {user: b"" for user in users if self._states.pop(user, None) is not None}

    def flush(self) -> Writes:
        changed, self._changed = self._changed, {}
        return {PHONES_TABLE: changed}

    def _sweep(self, watermark: float) -> None:
        if watermark >= self._sweep_at:
            expiries = np.array(list(self._states.values()), "S8").view(PHONE["expires"])
            self.erase(list(compress(self._states, (expiries < watermark).tolist())))
            self._sweep_at = watermark + _SWEEP_EVERY_S


def positions_in(stored: bytes) -> list[Any]:
    """The time, latitude and longitude of each spot that a phone's state holds."""
    [phone] = np.array([stored], _STORED).view(PHONE)
    spots = (phone[track][spot] for track in ("live", "late") for spot in ("here", "next"))
    return [(float(one["seen"]), *position(one[["x", "y", "z"]].item())) for one in spots if one["fixes"]]
