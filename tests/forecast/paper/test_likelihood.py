import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA

from whenwhere.forecast.paper.likelihood import QuickArma

SERIES = lfilter([1, 0.6], [1, -0.5], np.random.default_rng(0).normal(size=200))
roots = st.lists(st.floats(-4, 4), max_size=3)


@given(roots, roots, st.integers(10, len(SERIES)))
@example([], [0.0, 1.0], 10)
def test_the_likelihood_is_that_of_statsmodels(ar, ma, length):
    model, unconstrained = QuickArma(SERIES[:length], len(ar) or 1, len(ma)), np.array((ar or [0.0]) + ma)
    assert model.loglike(unconstrained) == pytest.approx(ARIMA.loglike(model, unconstrained, transformed=False))


@pytest.mark.parametrize(("p", "q"), [(1, 0), (0, 2), (1, 1)])
def test_the_fit_is_that_of_statsmodels(p, q):
    ours, theirs = QuickArma(SERIES, p, q).fitted(), ARIMA(SERIES, order=(p, 0, q), trend="n").fit()
    assert [*ours.params, ours.scale, ours.aic] == pytest.approx([*theirs.params, theirs.aic], abs=1e-3)
