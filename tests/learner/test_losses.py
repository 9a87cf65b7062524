"""Against statsmodels."""

import numpy as np
import pytest
import statsmodels.api as sm
from statsmodels.discrete.conditional_models import ConditionalLogit

from whenwhere.forecast.when.weights import BLEND
from whenwhere.learner.belief import Evidence, updated
from whenwhere.learner.losses import any_loss, choice_loss, logistic_loss, rate_loss

RNG = np.random.default_rng(0)
ROWS, TRUE, ONES = RNG.normal(size=(3000, 3)), np.array([1.0, -0.5, 0.2]), np.ones(3000)


def fitted(*losses, size=3):
    weights, evidence = np.zeros(size), Evidence()
    for loss in losses:
        weights, evidence = updated(np.zeros(size), np.eye(size) / 1e6, evidence, 1, weights, loss)
    return weights


def test_logistic_at_once_and_in_parts():
    happened = RNG.random(3000) < 1 / (1 + np.exp(-ROWS @ TRUE))
    expected = sm.Logit(happened, ROWS).fit(disp=False).params
    assert fitted(logistic_loss(ROWS, happened, ONES)) == pytest.approx(expected, abs=0.003)
    parts = [logistic_loss(ROWS[i::10], happened[i::10], ONES[i::10]) for i in range(10)]
    assert fitted(*parts) == pytest.approx(expected, abs=0.03)


def test_any_of_a_poisson_count():
    happened = RNG.poisson(np.exp(ROWS @ TRUE)) > 0
    expected = sm.GLM(happened, ROWS, sm.families.Binomial(sm.families.links.CLogLog())).fit().params
    assert fitted(any_loss(ROWS, happened, ONES)) == pytest.approx(expected, abs=0.005)


def test_choices():
    scores = (ROWS @ TRUE + RNG.gumbel(size=3000)).reshape(-1, 5)
    is_right = (scores == scores.max(axis=1, keepdims=True)).ravel()
    expected = ConditionalLogit(is_right.astype(int), ROWS, groups=np.arange(3000) // 5).fit(disp=False).params
    assert fitted(choice_loss(ROWS, 0 * ONES, np.full(600, 5), is_right, ONES[:600])) == pytest.approx(
        expected, abs=0.005
    )


def test_rates():
    knots, stretches = BLEND.shape
    values, exposure = ROWS[:300, :1], RNG.uniform(0.5, 2, (300, stretches))
    events = RNG.poisson(exposure * np.exp(0.5 * values))
    design = np.hstack([np.tile(np.eye(stretches), (300, 1)), np.kron(values, BLEND.T)])
    expected = sm.GLM(events.ravel(), design, sm.families.Poisson(), exposure=exposure.ravel()).fit().params
    assert fitted(rate_loss(values, exposure, events), size=stretches + knots) == pytest.approx(expected, abs=0.003)
