"""Situations for tests of the time forecasts and the paper's ranking, made without the engine."""

from datetime import UTC, datetime

import numpy as np

from whenwhere.forecast.history import MEETING, RECORD, meeting_record, tidy
from whenwhere.forecast.model import MIN_GAP_H, FriendLogs, Situation
from whenwhere.forecast.routines import NO_ROUTINES
from whenwhere.places.hotspots import HOTSPOT
from whenwhere.places.local_time import utc_offset_s

MONDAY_S = datetime(2024, 1, 1, tzinfo=UTC).timestamp()


def visit(place, time, flags=0, detail=0):
    record = np.zeros(1, RECORD)
    record["place"], record["time"], record["flags"], record["detail"] = place, int(time), flags, detail
    return record.tobytes()


def meeting(place, time, zone=UTC, size=2):
    local = datetime.fromtimestamp(time, zone)
    return visit(place, time) + meeting_record(place, time, size, False, local.weekday() * 24 + local.hour)


def situation(log, at, gap_h=None, zone=UTC, friends=None, hotspots=()):
    history = tidy(log, 1000)
    return Situation(
        user_id="me",
        seq=int((history["flags"] & MEETING).sum()),
        routines=NO_ROUTINES,
        at=at,
        gap_h=gap_h,
        meeting_place=int(history[-1]["place"]),
        place=int(history[-1]["place"]),
        zone=zone,
        offset_s=utc_offset_s(at, zone),
        met_at=at,
        is_revision=False,
        start=at,
        size=2,
        history=history,
        present=["friend"],
        companions={},
        friend_count=5,
        friends=FriendLogs.of(list(friends or ()), friends or {}),
        hotspots=np.array([(place, int(at), 1.0, 0) for place in hotspots], HOTSPOT),
        withdrawn_among=lambda places: [],
    )


def forecast_one(model, state, made):
    return model.forecast([state], [made])[0]


def meetings_at(times, zone=UTC):
    """One person's situations, for meetings at these times."""
    log, previous = b"", None
    for at in map(float, times):
        log += meeting(1, at, zone)
        yield situation(log, at, None if previous is None else max((at - previous) / 3600, MIN_GAP_H), zone)
        previous = at


def meetings_after(gaps_h):
    return meetings_at(MONDAY_S + 3600 * np.cumsum([0, *gaps_h]))
