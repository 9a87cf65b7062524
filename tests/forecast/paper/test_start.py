import numpy as np
import pytest
from scipy.signal import lfilter
from statsmodels.tsa.arima.model import ARIMA

from whenwhere.forecast.paper.arma import advance, next_gap_h
from whenwhere.forecast.paper.start import candidate_orders, start


def simulated(phi=(), theta=(), length=1000, seed=1):
    noise = np.random.default_rng(seed).normal(size=length)
    return 100 + 5 * lfilter([1, *-np.array(theta)], [1, *-np.array(phi)], noise)


@pytest.mark.parametrize(
    ("phi", "theta", "orders"),
    [((), (), (1, 0)), ((0.7,), (), (1, 0)), ((0.5, -0.6), (), (2, 0)), ((), (0.8,), (0, 1))],
)
def test_correlograms_name_the_orders_of_most_series(phi, theta, orders):
    found = [candidate_orders(simulated(phi, theta, seed=seed)) for seed in range(40)]
    assert found.count([orders]) >= 24


def test_when_both_tail_off_aic_chooses_a_mixed_model():
    series = simulated((0.7,), (-0.8,))
    assert len(candidate_orders(series)) == 9
    p, d, q = start(series.tolist())["orders"]
    assert (p > 0, d, q > 0) == (True, 0, True)


def test_the_fit_recovers_theta_with_the_papers_sign():
    arma = start(simulated(theta=(0.8,)).tolist())
    assert arma["theta"] == pytest.approx([0.8], abs=0.05)
    assert arma["variance"] == pytest.approx(25, rel=0.1)


@pytest.mark.parametrize(
    "series",
    [simulated((0.5, -0.6)), simulated(theta=(0.8,)), 1000 + np.cumsum(simulated((0.5,)) - 100)],
    ids=["ar", "ma", "integrated"],
)
def test_frozen_forecasts_agree_with_statsmodels(series):
    arma = start(series[:900].tolist())
    p, d, q = arma["orders"]
    assert d == (series.std() > 20)
    oracle = ARIMA(np.diff(series, d) - arma["mean"], order=(p, 0, q), trend="n")
    fitted = oracle.filter([*arma["coefficients"], *-np.array(arma["theta"]), arma["variance"]]).fittedvalues
    expected = fitted[-100:] + arma["mean"] + d * series[899:-1]
    for gap_h, oracle_h in zip(series[900:], expected, strict=True):
        assert next_gap_h(arma) == pytest.approx(oracle_h)
        advance(arma, gap_h, learn=False)


def test_the_filter_is_least_squares_drawn_towards_the_fit():
    series = simulated((0.7,), length=300)
    arma = start(series[:100].tolist())
    (fitted,), noise, centred = arma["coefficients"], arma["variance"], series - arma["mean"]
    for gap_h in series[100:]:
        advance(arma, gap_h)
    before, after = centred[99:-1], centred[100:]
    expected = (fitted + before @ after / noise) / (1 + before @ before / noise)
    assert arma["coefficients"] == pytest.approx([expected])


def test_the_fit_is_silent(recwarn, capfd):
    assert start([1 / 60] * 19 + [9000.0]) is not None
    assert not recwarn.list
    assert capfd.readouterr() == ("", "")
