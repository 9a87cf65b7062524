import numpy as np
import pytest
from scipy.signal import lfilter

from whenwhere.forecast.when.filter import NOISE, PHI_VARIANCE, Dynamics, advance, numbers_in, store_numbers


def run(log_gaps, dynamics, usual=3.0):
    numbers = np.array(numbers_in(state := {}))
    forecasts = [advance(numbers, dynamics, gap_h, usual) for gap_h in [np.nan, *np.exp(log_gaps)]]
    store_numbers(state, numbers.tolist(), None)
    return state, np.array(forecasts)


def test_without_drift_it_is_least_squares_drawn_towards_the_population():
    deviations = np.random.default_rng(0).normal(1, 2, 30)
    state, _ = run(3 + deviations, Dynamics(phi=0.1, theta=0.0, level_variance=0.5, level_drift=0.0))
    rows, prior = np.column_stack([np.ones(30), [0, *deviations[:-1]]]), np.diag([2, 1 / PHI_VARIANCE])
    expected = np.linalg.solve(rows.T @ rows / NOISE + prior, rows.T @ deviations / NOISE + prior @ [0, 0.1])
    assert state["coefficients"] == pytest.approx(expected, abs=0.005)


def test_it_learns_a_persons_level_and_phi():
    noise = np.random.default_rng(0).normal(0, 1, 4000)
    log_gaps = 3 + 0.5 / (1 - 0.6) + lfilter([1, -0.2], [1, -0.6], noise)
    state, forecasts = run(log_gaps, Dynamics(phi=0.0, theta=0.2, level_variance=0.5, level_drift=0.0))
    assert state["coefficients"] == pytest.approx([0.5, 0.6], abs=0.1)
    assert np.std((log_gaps - forecasts[:-1] - noise)[-1000:]) < 0.15
