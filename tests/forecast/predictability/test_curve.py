import math

import pytest
from pydantic import ValidationError

from whenwhere.forecast.predictability.curve import PUBLISHED, AccuracyCurve


def changed(**fields):
    return AccuracyCurve(**PUBLISHED.model_dump() | fields)


def test_is_read_at_the_upper_edge_of_the_bin():
    std = 0.09415 * math.exp(-(((1.05 - 2.548) / 1.96) ** 2))
    assert PUBLISHED.expected(1.001) == pytest.approx({"mean": 0.9845 - 0.1726 * 1.05, "std": std}, abs=1e-6)


def test_is_clamped_to_the_fitted_range():
    curve = changed(min_entropy=2, max_entropy=3)
    assert curve.expected(0) == PUBLISHED.expected(2)
    assert curve.expected(9) == PUBLISHED.expected(3)


def test_stays_a_probability_with_a_positive_spread():
    curve = changed(intercept=1.5, slope=-1, std_shape="quadratic", std_coefficients=(-1, 0, 0.1))
    assert (curve.expected(0.1)["mean"], curve.expected(4)["mean"]) == (1, 0)
    assert curve.expected(4)["std"] > 0


@pytest.mark.parametrize(
    "fields", [{"std_shape": "two_gaussians"}, {"std_coefficients": (1, 1, 0)}, {"min_entropy": 6}, {"slope": math.nan}]
)
def test_an_unusable_curve_is_refused(fields):
    with pytest.raises(ValidationError):
        changed(**fields)
