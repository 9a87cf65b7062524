from collections import Counter, defaultdict
from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from whenwhere.forecast.history import MEETING, RECORD
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.places import places_of
from whenwhere.places.keys import place_key
from whenwhere.settings import PlaceSettings
from whenwhere.web.queries.person import RECORDS_READ
from whenwhere.web.queries.whereabouts import rank_places

OLD, NEW, TOKYO = place_key(48.85, 2.35), place_key(48.86, 2.36), place_key(35.68, 139.69)
DAY_S = 86_400


def history(visits, flags=0):
    return np.array([(place, time_s, 0, flags, 0) for time_s, place in visits], RECORD)


def local(month, day, hour, zone="Europe/Paris"):
    return datetime(2024, month, day, hour, tzinfo=ZoneInfo(zone)).timestamp()


def test_a_new_haunt_outweighs_a_more_frequent_old_one():
    visits = [(local(1, day, 9), OLD) for day in range(1, 21)] + [(local(6, day, 9), NEW) for day in range(1, 8)]
    assert rank_places(history(visits), local(6, 9, 9))[0].tolist() == [NEW, OLD]


def test_hours_are_local_across_a_clock_change():
    visits = [(local(1, 8, 9), NEW), (local(1, 8, 8), OLD)]
    assert rank_places(history(visits), local(7, 8, 9))[0][0] == NEW


def test_hours_are_local_to_each_place():
    visits = [(local(1, 8, 9, "Asia/Tokyo"), TOKYO), (local(1, 8, 9), OLD)]
    assert rank_places(history(visits), local(7, 8, 9, "Asia/Tokyo"))[0][0] == TOKYO
    assert rank_places(history(visits), local(7, 8, 9))[0][0] == OLD


def test_meetings_do_not_vote():
    places, shares = rank_places(history([(local(1, 8, 9), OLD)], MEETING), local(1, 9, 9))
    assert len(places) == len(shares) == 0


def test_it_beats_the_most_frequent_place_on_real_check_ins(shared_data):
    """The figures of docs/api.md."""
    check_ins, _ = read_check_ins(shared_data / "gowalla-1000" / "checkins.csv.gz")
    places, visits = places_of(PlaceSettings()), defaultdict(list)
    rows = [(one.time, one.user_id, places.locate(one.lat, one.lon)) for one in check_ins]
    for time_s, user, place in rows:
        visits[user].append((time_s, place))
    histories, hits = {user: history(own) for user, own in visits.items()}, Counter()
    for time_s, user, place in rows[len(rows) // 2 :: 4]:
        known = histories[user][histories[user]["time"] <= time_s - DAY_S][-RECORDS_READ:]
        if len(known):
            voted = rank_places(known, time_s)[0].tolist()
            frequent = [key for key, _ in Counter(known["place"][::-1].tolist()).most_common(5)]
            hits["asked"] += 1
            for rank in 1, 5:
                hits[f"voted {rank}"] += place in voted[:rank]
                hits[f"frequent {rank}"] += place in frequent[:rank]
    asked = hits.pop("asked")
    shares = {name: count / asked for name, count in hits.items()}
    documented = {"voted 1": 0.125, "frequent 1": 0.103, "voted 5": 0.258, "frequent 5": 0.233}
    assert (asked, shares) == (19_016, pytest.approx(documented, abs=0.001))
