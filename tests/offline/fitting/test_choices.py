import numpy as np
import pytest
import statsmodels.api as sm
from scipy.special import softmax

from whenwhere.offline.fitting.choices import Choice, fit_choices

TRUE = np.array([1.0, -0.5, 0.0])


def simulated(count, sizes):
    rng = np.random.default_rng(0)
    options = [rng.normal(size=(rng.choice(sizes), len(TRUE))) for _ in range(count)]
    return [Choice(rows, rng.choice(len(rows), p=softmax(rows @ TRUE))) for rows in options]


def test_it_recovers_known_weights_from_choices_of_any_size():
    assert fit_choices(simulated(4000, [1, 2, 7, 40]), np.zeros(3), 10) == pytest.approx(TRUE, abs=0.07)


def test_between_two_options_it_is_statsmodels_weighted_logistic_regression():
    choices = [choice._replace(importance=1 + i % 3) for i, choice in enumerate(simulated(300, [2]))]
    options, chosen, importance = map(np.array, zip(*choices, strict=True))
    oracle = sm.GLM(chosen, options[:, 1] - options[:, 0], sm.families.Binomial(), freq_weights=importance)
    assert fit_choices(choices, np.zeros(3), 1e4) == pytest.approx(oracle.fit().params, abs=1e-4)


def test_the_less_data_the_nearer_the_prior():
    prior = np.array([0.0, 0.0, 2.0])
    moved = [np.linalg.norm(fit_choices(simulated(count, [5]), prior, 0.2) - prior) for count in (0, 3, 30, 300)]
    assert 0 == moved[0] < moved[1] < 0.4 < moved[2] < moved[3]
