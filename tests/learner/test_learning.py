"""On simulated pairs who meet at random, at a known rate."""

import numpy as np
import pytest

from tests.support.equality import simulated
from tests.support.scenes import HOUR, all_friends, at, replay_of
from whenwhere.messages.inputs import Friendship

DAY = 24 * HOUR
PAIRS = [Friendship(f"a{i}", f"b{i}") for i in range(150)]


def population(days, mean_gap_days=3.0, quits=0.0):
    """After each meeting a pair gives up for good with the chance `quits`. Strangers keep the stream going."""
    rng, rows = np.random.default_rng(0), [at(day * DAY, user, 9e5) for day in range(days) for user in "xyz"]
    for i, pair in enumerate(PAIRS):
        times = rng.uniform(0, days * DAY * quits) + rng.exponential(mean_gap_days * DAY, days).cumsum()
        times = times[times < days * DAY][: rng.geometric(quits) if quits else None]
        rows += [at(round(time), user, 500 * i) for time in times for user in pair[:2]]
    return rows


def predictions(rows, friendships=PAIRS, **settings):
    made = replay_of(friendships, **settings).feed(sorted(rows)).predictions
    return [one for one in made if one["cause"] == "meeting" and one["user_id"].startswith("a")]


def stated(made, horizon, last=400):
    return np.mean([one["when"]["within"][horizon] for one in made[-last:]])


def test_it_comes_near_the_true_chance_which_the_prior_misses():
    rows, true = population(120), 1 - np.exp(-1 / 3)
    learned, frozen = (stated(predictions(rows, frozen_weights=is_frozen), "24h") for is_frozen in (False, True))
    assert abs(learned - true) < 0.03 < abs(frozen - true)


def test_people_who_never_meet_again_count():
    made = predictions(population(300, mean_gap_days=1.5, quits=0.4))
    assert stated(made, "7d", last=60) == pytest.approx(0.6, abs=0.1)


def test_each_prediction_names_its_weights_and_frozen_ones_never_change():
    rows = population(60)
    versions, [prior] = (
        [one["weights"] for one in predictions(rows)],
        {one["weights"] for one in predictions(rows, frozen_weights=True)},
    )
    assert versions[0] == prior
    assert len(set(versions)) > 3


@pytest.mark.parametrize("nuisance", ["bot", "festival"])
def test_one_bot_or_one_festival_moves_the_others_little(nuisance):
    if nuisance == "bot":
        crowd, extra = ["bot 1", "bot 2"], [(60 * DAY + 300 * step, 5e5 + 300 * (step % 50)) for step in range(6000)]
    else:
        crowd, extra = (
            [f"fan {i}" for i in range(80)],
            [(75 * DAY + 2000 * step, 5e5 + 300 * step) for step in range(60)],
        )
    rows = population(100)
    more = [at(time, user, north_m) for time, north_m in extra for user in crowd]
    calm, disturbed = predictions(rows), predictions(rows + more, PAIRS + all_friends(crowd))
    for horizon in "1h", "24h", "7d":
        assert stated(disturbed, horizon) == pytest.approx(stated(calm, horizon), abs=0.03)


def test_batch_sizes_change_nothing():
    check_ins, friendships = simulated(people=60, days=40)
    whole, pieces = replay_of(friendships).feed(check_ins).lines, replay_of(friendships)
    assert [
        line for start in range(0, len(check_ins), 37) for line in pieces.feed(check_ins[start : start + 37]).lines
    ] == whole


def test_what_is_learned_holds_no_id_and_an_erasure_takes_the_lessons():
    replay = replay_of([Friendship("someone", "another")])
    replay.feed([at(hour * HOUR, user) for hour in range(0, 900, 7) for user in ("another", "someone")])
    stored = repr(replay.learner.flush())
    assert ("log_rates" in stored, "someone" in stored) == (True, False)
    held = [key for table in replay.notes.values() for key, value in table.items() if value and "someone" in key]
    replay.erase(["someone"])
    replay.feed([])
    assert len(held) > 2
    assert not any(table.get(key) for table in replay.notes.values() for key in held)
