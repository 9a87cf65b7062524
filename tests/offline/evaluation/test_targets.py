"""The shipped weights, on the half of gowalla-1000 that came after all they were fitted to."""

import pytest

from whenwhere.offline.evaluation.evaluate import comparison, record
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.friendships import read_friendships
from whenwhere.settings import EngineSettings


@pytest.fixture(scope="module")
def metrics(shared_data):
    check_ins, _ = read_check_ins(shared_data / "gowalla-1000" / "checkins.csv.gz")
    friendships, _ = read_friendships(shared_data / "gowalla-1000" / "friendships.csv.gz")
    return comparison(record(EngineSettings(), check_ins, friendships))


def test_the_later_half_is_scored_and_is_new_to_the_weights(metrics):
    assert (metrics["since"], metrics["scores"]["forecasts"]) == ("2010-04-30T22:47:14Z", 4351)
    assert not metrics["weights"]["may_have_seen_scored"]


@pytest.mark.parametrize(
    ("measure", "rule", "expected"),
    [
        ("log_error", "last gap", 1.798),
        ("log_error", "own mean gap", 1.730),
        ("log_error", "population median", 1.667),
        ("log_error", "own median gap", 1.566),
        ("accuracy_at_1", "most frequent check-in place", 0.234),
        ("accuracy_at_5", "most frequent check-in place", 0.437),
        ("accuracy_at_1", "most frequent meeting place", 0.257),
        ("accuracy_at_20", "most frequent meeting place", 0.599),
    ],
)
def test_naive_rules_agree_with_an_independent_implementation(metrics, measure, rule, expected):
    assert metrics["scores"][measure][rule].value == pytest.approx(expected, abs=0.002)


def test_time(metrics):
    assert metrics["scores"]["log_error"]["adaptive"].value <= 1.45
    assert 0.77 <= metrics["scores"]["interval_coverage"].value <= 0.83


def missed(top, required, found):
    reason = f"the target is not met: {found}"
    return pytest.param(top, required, marks=pytest.mark.xfail(strict=True, raises=AssertionError, reason=reason))


@pytest.mark.parametrize(("top", "required"), [(1, 0.28), missed(5, 0.52, 0.510), missed(20, 0.67, 0.661)])
def test_places(metrics, top, required):
    assert metrics["scores"][f"accuracy_at_{top}"]["adaptive"].value >= required


@pytest.mark.parametrize(("top", "stated"), [(1, 0.288), (5, 0.510), (20, 0.661)])
def test_places_are_ranked_as_well_as_the_manual_says(metrics, top, stated):
    assert metrics["scores"][f"accuracy_at_{top}"]["adaptive"].value == pytest.approx(stated, abs=0.002)


def test_probabilities_are_calibrated(metrics):
    assert max(one.error for one in metrics["calibration"].values()) <= 0.05


def test_it_beats_the_best_naive_rule_on_every_measure(metrics):
    assert all(one["lead"].low > 0 for one in metrics["leads"].values())
