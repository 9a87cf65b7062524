"""A few people with known routines in Paris, for tests that read their state."""

from datetime import datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

from whenwhere.messages.inputs import CheckIn, Friendship

MARKUP = '<img src=x onerror="document.title=1">'
ODD_IDS = ["a/b", "{x}", "}", " two words ", ".", "..", "李雷", "محمد", "50%+&=#?", "007", "7", MARKUP]
CAFE, OFFICE, HOME, PARK = (48.8530, 2.3499), (48.8738, 2.2950), (48.8867, 2.3431), (48.8462, 2.3372)
DAYS = 28


def at(day, hour):
    """Local time; day 0 is a Monday, and the clocks go forward on day 20."""
    return (datetime(2024, 3, 11, tzinfo=ZoneInfo("Europe/Paris")) + timedelta(days=day, hours=hour)).timestamp()


END = at(DAYS, 19)


def friendships():
    return [Friendship(*pair) for pair in [("ann", "bob"), *pairwise(ODD_IDS)]]


def check_ins():
    """Ann and Bob lunch together daily. At the end, lunch is long over and the odd ids are in the park."""
    rows = []
    for day in range(DAYS + 1):
        rows += [(at(day, 9), "ann", *(OFFICE if day % 7 < 5 else PARK)), (at(day, 13), "ann", *CAFE)]
        rows += [(at(day, 13.1), "bob", *CAFE)]
        rows += [(at(day, 22), "ann", *HOME)] if day < DAYS else []
    rows += [(END - 60 * (len(ODD_IDS) - index), user, *PARK) for index, user in enumerate(ODD_IDS)]
    rows += [(END, "loner", *OFFICE), (END, "second", *HOME), (END, "third", *CAFE)]
    return sorted(CheckIn(*row) for row in rows)
