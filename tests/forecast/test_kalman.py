import numpy as np
import pytest
from scipy.signal import lfilter

from whenwhere.forecast import kalman


def run(rows, observed, noise=1.0, drift=0.0):
    size = rows.shape[1]
    coefficients, covariance = np.zeros(size), np.eye(size)
    for row, value in zip(rows, observed, strict=True):
        kalman.update(coefficients, covariance, row, value, noise, np.full(size, drift))
    return coefficients, covariance


def lagged(series, order):
    return np.lib.stride_tricks.sliding_window_view(series[:-1], order)[:, ::-1].copy(), series[order:]


@pytest.mark.parametrize("size", [1, 2, 3])
@pytest.mark.parametrize("noise", [0.01, 1.0, 400.0])
def test_without_drift_it_is_regularised_least_squares(size, noise):
    rng = np.random.default_rng(size)
    rows, observed = rng.normal(size=(200, size)), rng.normal(size=200)
    coefficients, covariance = run(rows, observed, noise)
    precision = rows.T @ rows / noise + np.eye(size)
    np.testing.assert_allclose(coefficients, np.linalg.solve(precision, rows.T @ observed / noise))
    np.testing.assert_allclose(covariance, np.linalg.inv(precision))


def test_with_drift_it_agrees_with_statsmodels():
    from statsmodels.tsa.statespace.kalman_filter import KalmanFilter

    rng = np.random.default_rng(0)
    rows, observed = rng.normal(size=(100, 2)), rng.normal(size=100)
    oracle = KalmanFilter(1, 2)
    oracle.bind(observed)
    oracle["design"], oracle["obs_cov"] = rows.T[None], [[2.0]]
    oracle["transition"], oracle["selection"], oracle["state_cov"] = np.eye(2), np.eye(2), 0.1 * np.eye(2)
    oracle.initialize_known(np.zeros(2), 1.1 * np.eye(2))
    expected = oracle.filter()
    coefficients, covariance = run(rows, observed, noise=2.0, drift=0.1)
    np.testing.assert_allclose(coefficients, expected.filtered_state[:, -1])
    np.testing.assert_allclose(covariance, expected.filtered_state_cov[:, :, -1])


def test_it_recovers_known_coefficients():
    series = lfilter([1], [1, -0.6, 0.3], np.random.default_rng(0).normal(size=5000))
    coefficients, _ = run(*lagged(series, 2))
    np.testing.assert_allclose(coefficients, [0.6, -0.3], atol=0.03)


@pytest.mark.parametrize("drift", [0.0, 0.01])
@pytest.mark.parametrize(
    "series",
    [
        np.zeros(2000),
        np.full(2000, 24.0),
        np.full(2000, 1e-9),
        np.tile([1 / 60, 1e5], 1000),
        10 ** np.random.default_rng(0).uniform(-6, 6, 2000),
    ],
    ids=["zero", "constant", "tiny", "alternating", "uneven"],
)
def test_it_stays_finite_and_symmetric(series, drift):
    coefficients, covariance = run(*lagged(series, 3), noise=1e-3, drift=drift)
    assert np.isfinite(coefficients).all()
    assert np.isfinite(covariance).all()
    assert (covariance == covariance.T).all()
