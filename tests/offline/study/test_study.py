from itertools import chain

import numpy as np
import pytest
from scipy import stats

from whenwhere.errors import UserError
from whenwhere.messages.inputs import CheckIn
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.places import places_of
from whenwhere.offline.simulation.world import World
from whenwhere.offline.study.bins import Bin
from whenwhere.offline.study.metrics import study_metrics
from whenwhere.offline.study.people import Subject, measure_people
from whenwhere.offline.study.spread_fits import fit_spreads
from whenwhere.offline.study.study import default_days, fit_curve, study
from whenwhere.settings import EngineSettings

EDGES = np.arange(1, 85) / 20


def people_from_the_paper(each, noise=np.random.Generator.standard_normal, active_days=200):
    rng = np.random.default_rng(0)
    s = EDGES.repeat(each)
    accuracies = 0.9845 - 0.1726 * s + 0.09415 * np.exp(-(((s - 2.548) / 1.96) ** 2)) * noise(rng, len(s))
    entropies = s - rng.uniform(0, 0.049, len(s))
    return [Subject(active_days, 500, 6, 5, e, 1, a, 0.1) for e, a in zip(entropies, accuracies, strict=True)]


def test_recovers_the_published_coefficients():
    result = study(people_from_the_paper(each=1700), 150)
    curve = result.curve
    assert len(result.bins) == 84
    assert (curve.intercept, curve.slope) == pytest.approx((0.9845, -0.1726), abs=0.001)
    assert curve.std_shape == "gaussian"
    assert curve.std_coefficients == pytest.approx((0.09415, 2.548, 1.96), rel=0.015)
    assert study_metrics(result, 0, 150)["fitted"]["bins_failing_ks"] < 0.15


def test_skewed_accuracies_fail_the_test():
    result = study(people_from_the_paper(500, lambda rng, n: rng.exponential(size=n) - 1), 150)
    assert study_metrics(result, 0, 150)["fitted"]["bins_failing_ks"] > 0.9


@pytest.mark.parametrize(
    ("shape", "std"),
    [
        ("quadratic", lambda s: -0.01689 * s**2 + 0.08373 * s - 0.01124),
        ("gaussian", lambda s: 0.09415 * np.exp(-(((s - 2.548) / 1.96) ** 2))),
        (
            "two_gaussians",
            lambda s: 0.08199 * np.exp(-(((s - 3.534) / 0.5552) ** 2)) + 0.09343 * np.exp(-(((s - 1.92) / 1.238) ** 2)),
        ),
    ],
)
def test_bic_picks_the_shape_that_made_the_data(shape, std):
    fits = fit_spreads(EDGES, std(EDGES) + np.random.default_rng(0).normal(0, 0.002, len(EDGES)))
    best = min(fits, key=lambda fit: fit.bic)
    assert best.shape == shape
    assert best.mse < 0.002**2 * 1.2
    assert fits[2].mse <= fits[1].mse


def test_the_kernel_estimate_agrees_with_scipy():
    one = Bin(1, np.random.default_rng(0).beta(2, 5, 40), 1)
    assert one.density(one.grid) == pytest.approx(stats.gaussian_kde(one.accuracies)(one.grid))


def test_bins_of_equal_accuracies_still_give_a_curve():
    curve = study(people_from_the_paper(5, lambda rng, n: np.zeros(n)), 150).curve
    assert curve.expected(2) == pytest.approx({"mean": 0.9845 - 2 * 0.1726, "std": 0.001}, abs=1e-4)


def test_thin_data_is_told_what_would_do():
    with pytest.raises(UserError, match=r"the 0 with at least 150 active days fill 0; --min-active-days 30 keeps 420"):
        study(people_from_the_paper(5, active_days=59), 150)
    with pytest.raises(UserError, match="needs more people"):
        study(people_from_the_paper(4), 150)
    with pytest.raises(UserError, match="at least 30 check-ins"):
        fit_curve([], EngineSettings())


@pytest.mark.parametrize(("active_days", "expected"), [(200, 150), (100, 90), (59, 30), (3, 1)])
def test_by_default_the_filter_is_as_strict_as_the_data_allows(active_days, expected):
    passers_by = people_from_the_paper(20, active_days=1)
    assert default_days(people_from_the_paper(5, active_days=active_days) + passers_by) == expected


def test_days_are_counted_over_all_check_ins_and_entropy_over_the_latest():
    check_ins = [CheckIn(day * 43_200.0, "a", 30.0 + (day < 4), 10.0) for day in range(2, 10)]
    check_ins += [CheckIn(500_000.0, "too few", 30.0, 10.0)] * 2
    (person,) = measure_people(check_ins, places_of(EngineSettings()), latest=5)
    assert (person.active_days, person.visits, person.random_entropy, person.accuracy) == (4, 5, 0, 1)


def test_a_fitted_curve_holds_for_other_people():
    def check_ins(seed):
        return list(chain.from_iterable(World(800, seed=seed).check_ins(1.7e9, 1.7e9 + 30 * 86_400)))

    curve = fit_curve(check_ins(1), EngineSettings())
    scores = [
        (person.accuracy - expected["mean"]) / expected["std"]
        for person in measure_people(check_ins(2), places_of(EngineSettings()))
        if person.visits >= 30
        for expected in [curve.expected(person.real_entropy)]
    ]
    assert np.mean(np.abs(scores) < 1) == pytest.approx(0.68, abs=0.08)


def test_figures_for_foursquare_new_york(shared_data):
    check_ins, _ = read_check_ins(shared_data / "foursquare-tsmc-nyc/checkins.csv.gz")
    everyone = measure_people(check_ins, places_of(EngineSettings()))
    metrics = study_metrics(study(everyone, 30), len(everyone), 30)
    assert metrics["people"] == 1060
    assert (metrics["mean"]["real_entropy"], metrics["mean"]["accuracy"]) == pytest.approx((3.591, 0.202), abs=5e-4)
    assert metrics["line_through_sample_means"] == pytest.approx({"intercept": 0.717, "slope": -0.142}, abs=5e-4)
    with pytest.raises(UserError, match="the 66 with at least 150 active days"):
        study(everyone, 150)
