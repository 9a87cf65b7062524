"""The later half of each real population, with a prior that was fitted without it."""

from functools import cache

import pytest

from benchmarks.prior import POPULATIONS, material, pooled, read
from whenwhere.offline.evaluation.evaluate import comparison, record
from whenwhere.settings import EngineSettings

_read = cache(read)
every_population = pytest.mark.parametrize("name", [*POPULATIONS, "studentlife"])


@pytest.fixture(scope="module")
def metrics(shared_data, tmp_path_factory):
    materials = {name: material(*_read(shared_data / name), asks=False) for name in POPULATIONS}

    @cache
    def of(name):
        path = tmp_path_factory.mktemp("prior") / "weights.json"
        pooled([own for other, own in materials.items() if other != name]).save(path)
        return comparison(record(EngineSettings(weights=path), *_read(shared_data / name)))

    return of


def missed(request, name, **found):
    if reason := found.get(name.replace("-", "_")):
        request.applymarker(pytest.mark.xfail(strict=True, raises=AssertionError, reason=f"not met: {reason}"))


def beside_rule(metrics, measure):
    scores = metrics["scores"][measure]
    return scores["adaptive"].value / scores[metrics["leads"][measure]["rule"]].value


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
    assert metrics("gowalla-1000")["scores"][measure][rule].value == pytest.approx(expected, abs=0.002)


def test_so_does_the_rule_for_skill(metrics):
    assert metrics("gowalla-nyc")["skill"]["within_24h"]["rule"] == pytest.approx(0.147, abs=0.002)


@every_population
def test_time_error(metrics, name, request):
    missed(request, name, foursquare_saopaulo="3% under the rule")
    assert beside_rule(metrics(name), "log_error") <= 0.95


@every_population
def test_skill_within_a_day(metrics, name, request):
    missed(request, name, studentlife="0.01 over the rule")
    skill = metrics(name)["skill"]["within_24h"]
    assert skill["adaptive"] >= skill["rule"] + 0.03


@every_population
def test_calibration(metrics, name):
    assert max(one.error for one in metrics(name)["calibration"].values()) <= 0.05


@every_population
def test_the_first_place(metrics, name, request):
    missed(request, name, foursquare_saopaulo="0.246 against the rule's 0.248")
    assert beside_rule(metrics(name), "accuracy_at_1") >= 1


@pytest.mark.parametrize(
    ("name", "top", "required"),
    [("gowalla-nyc", 5, 0.28), ("gowalla-nyc", 20, 0.48), ("gowalla-1000", 5, 0.51), ("gowalla-1000", 20, 0.675)],
)
def test_the_first_few_places(metrics, name, top, required):
    assert metrics(name)["scores"][f"accuracy_at_{top}"]["adaptive"].value >= required
