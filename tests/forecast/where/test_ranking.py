from datetime import datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from tests.support.situations import MONDAY_S, forecast_one, meeting, situation, visit
from whenwhere.forecast.adaptive import AdaptiveModel
from whenwhere.forecast.cases import Cases, friends_of
from whenwhere.forecast.company.ties import Tie
from whenwhere.forecast.evidence import DAY_S, HOUR_S, WEEK_S, fade
from whenwhere.forecast.history import PUBLIC
from whenwhere.forecast.model import REASONS
from whenwhere.forecast.weights import load_weights
from whenwhere.forecast.where.ranking import SOON_S, candidates, rank, softmaxes
from whenwhere.places.keys import place_key
from whenwhere.settings import ModelSettings

NOW = MONDAY_S + 400 * DAY_S
PLACES = [place_key(48.85 + 0.004 * i, 2.35) for i in range(30)]
HERE, CAFE, BAR, PARK, HOME = PLACES[:5]

visits = st.lists(
    st.tuples(st.sampled_from(PLACES), st.integers(1, 300 * DAY_S), st.sampled_from([0, PUBLIC])), max_size=40
)


def log(rows):
    return b"".join(visit(place, NOW - age_s, flags) for place, age_s, flags in sorted(rows, key=lambda r: -r[1]))


def given_history(own=(), friends=(), hotspots=(), here=HERE):
    logs = {f"friend {i}": log(rows) for i, rows in enumerate(friends)}
    made = situation(log(own) + meeting(here, NOW), NOW, friends=logs, hotspots=hotspots)
    made.companions = {friend: Tie(standing=16, last_seq=1) for friend in logs}
    return made


def forecast(made, top_places=100):
    result = forecast_one(AdaptiveModel(ModelSettings(top_places=top_places), load_weights(None)), {}, made)
    return {
        place: (probability, REASONS[reason])
        for place, probability, reason in zip(result.places, result.probabilities, result.reasons, strict=True)
    }


def candidates_of(made):
    cases = Cases.of([made])
    return candidates(cases, 0, friends_of(cases, 0, 12, 128), (SOON_S, 0), 0.5)


def errands(count):
    """Check-ins at as many private places, among which a few elsewhere are no haunt."""
    return [(place_key(40, i / 100), 200 * DAY_S, 0) for i in range(count)]


@given(visits, st.lists(visits, max_size=4), st.sets(st.sampled_from(PLACES), max_size=3))
def test_a_place_new_to_the_person_is_listed_only_if_public_and_no_haunt(own, friends, hotspots):
    def is_haunt(place, rows):
        days = [(NOW - age_s) // DAY_S for other, age_s, _ in rows if other == place]
        return len(set(days)) >= 3 or len(days) > len(rows) / 5

    public = {place for rows in friends for place, _, flags in rows if flags}
    passed_on = {place for rows in friends for place, _, _ in rows if place in public and not is_haunt(place, rows)}
    allowed = {HERE, *(place for place, _, _ in own), *passed_on, *hotspots}
    assert forecast(given_history(own, friends, sorted(hotspots))).keys() == allowed


@pytest.mark.parametrize("flags", [0, PUBLIC], ids=["in a quiet cell", "in a busy cell"])
def test_a_friends_home_does_not_even_move_the_probabilities_of_places_around_it(flags):
    own, outings = [(place, DAY_S, 0) for place in PLACES[5:]], [(BAR, 9 * DAY_S, PUBLIC)]

    def with_friend_living_at(home):
        return forecast(given_history(own, [outings + [(home, day * DAY_S + 60, flags) for day in range(8)]], [HOME]))

    assert with_friend_living_at(HOME) == with_friend_living_at(place_key(48.96, 2.351))


@given(visits, st.lists(visits, max_size=4))
def test_tallies_equal_plain_sums(own, friends):
    own = list({row[:2]: row for row in own}.values())
    friends = [[row for row in rows if row[0] in {place for place, _, _ in own}] for rows in friends]
    made = given_history(own, friends)
    for row in candidates_of(made).tallies[1:]:
        ages = [age_s for place, age_s, _ in own if place == row["place"]]
        latest_in_week = {age_s // WEEK_S: age_s for age_s in sorted(ages, reverse=True)}
        theirs = [age_s for rows in friends for place, age_s, _ in rows if place == row["place"]]
        assert row["visits"] == pytest.approx(sum(fade(age, 120 * DAY_S) for age in ages if age > 4 * HOUR_S))
        assert row["weeks"] == pytest.approx(sum(fade(age, 120 * DAY_S) for age in latest_in_week.values()))
        assert row["friend_visits"] == pytest.approx(sum(fade(age, 70 * DAY_S) for age in theirs))


@given(st.integers(0, 167), st.sets(st.integers(5, 1000), min_size=1, max_size=30))
def test_weekend_visits_follow_the_local_calendar(hours_on, ages_h):
    zone, now = ZoneInfo("Asia/Tokyo"), NOW + hours_on * HOUR_S
    times = sorted(now - age_h * HOUR_S for age_h in ages_h)
    at_cafe = b"".join(visit(CAFE, time, PUBLIC) for time in times)
    made = situation(at_cafe + meeting(HERE, now, zone), now, zone=zone, friends={"friend": at_cafe})
    ages_s = [now - time for time in times if datetime.fromtimestamp(time, zone).weekday() >= 5]
    _, cafe = candidates_of(made).tallies
    expected = sum(fade(age_s, 120 * DAY_S) + fade(age_s, 70 * DAY_S) for age_s in ages_s)
    assert cafe["weekend_visits"] == pytest.approx(expected)


@given(visits, st.floats(0, 1), st.integers(1, 40), st.sampled_from([1, 100]))
def test_the_ranking_is_the_top_of_two_mixed_softmaxes(own, within_a_day, top, scale):
    made, weights = given_history(own), load_weights(None).where.matrix() * scale
    tallies, rows = found = candidates_of(made)
    places, probabilities, _ = listed = [np.zeros(min(top, len(tallies)), kind) for kind in (int, float, np.uint8)]
    parts, as_stated = softmaxes(found, weights), np.array([0.0, 1.0])
    rank(Cases.of([made]), 0, found, parts, weights, as_stated, within_a_day, np.zeros(0), *listed)
    mixed = (softmax(rows @ weights.T, axis=0) @ [within_a_day, 1 - within_a_day])[:-1]
    assert probabilities == pytest.approx(np.sort(mixed)[::-1][:top], abs=1e-5)
    by_place = dict(zip(tallies["place"], mixed, strict=True))
    assert probabilities == pytest.approx([by_place[place] for place in places], abs=1e-5)


def test_a_first_meeting_leaves_most_of_the_probability_to_unknown_places():
    ((place, (probability, _)),) = forecast(given_history()).items()
    assert place == HERE
    assert 0 < probability < 0.5


def test_each_kind_of_evidence_gives_its_reason():
    across_town = place_key(48.85, 2.5)
    own = [(CAFE, week * WEEK_S + DAY_S, PUBLIC) for week in range(10)] + [(PARK, DAY_S, PUBLIC)]
    friend = [(across_town, week * WEEK_S + DAY_S, PUBLIC) for week in range(2)] + errands(10)
    listed = forecast(given_history(own, [friend], hotspots=[BAR]))
    assert next(iter(listed)) == CAFE
    assert {place: reason for place, (_, reason) in listed.items()} == {
        CAFE: "habit",
        PARK: "recent",
        HERE: "recent",
        across_town: "friends",
        BAR: "nearby",
    }


def test_the_date_line_is_no_distance():
    def chance(lon, other_lon):
        other = place_key(-16.8, other_lon)
        return forecast(given_history([(other, DAY_S, 0)], here=place_key(-16.8, lon)))[other][0]

    assert chance(179.995, -179.995) == pytest.approx(chance(9.995, 10.005), rel=0.01)


def test_a_friends_record_counts_only_from_before_the_meeting():
    def chance(age_s):
        return forecast(given_history(friends=[[(BAR, age_s, PUBLIC), *errands(10)]])).get(BAR, [0])[0]

    assert chance(1) > chance(100 * DAY_S) > chance(0) == chance(-12 * HOUR_S) == 0


def test_a_population_a_thousand_times_as_dense_ranks_alike():
    def chances(heat):
        made = given_history([(CAFE, DAY_S, PUBLIC)], hotspots=PLACES[6:])
        made.hotspots["heat"] = heat
        return {place: probability for place, (probability, _) in forecast(made).items()}

    assert chances(20_000) == pytest.approx(chances(20), rel=0.05)
