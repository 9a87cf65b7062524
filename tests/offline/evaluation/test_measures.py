from math import isnan

import numpy as np
import pytest
from scipy.stats import bootstrap

from whenwhere.offline.evaluation.measures import mean_over_people


def test_the_interval_agrees_with_scipy_on_the_peoples_means():
    means = np.random.default_rng(0).normal(size=100)
    found = mean_over_people(np.repeat(means, 20), [person for person in range(100) for _ in range(20)])
    expected = bootstrap([means], np.mean, method="percentile", random_state=0).confidence_interval
    assert (found.value, found.low, found.high) == pytest.approx((means.mean(), *expected), abs=0.02)


def test_a_couple_of_people_get_no_interval():
    found = mean_over_people(range(100), ["a", "b"] * 50)
    assert found.value == 49.5
    assert isnan(found.low)
