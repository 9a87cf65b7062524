import numpy as np
import pytest
from scipy.signal import lfilter

from whenwhere.offline.evaluation.claims import claims
from whenwhere.offline.evaluation.paper_time import time_experiments


def simulated(seed, early_phi, late_phi):
    noise = np.random.default_rng(seed).normal(size=80)
    return (
        100 + np.append(lfilter([1], [1, -early_phi], noise[:60]), lfilter([1], [1, -late_phi], noise[60:]))
    ).tolist()


@pytest.mark.parametrize(("late_phi", "holds"), [(-0.95, True), (0.0, False)])
def test_the_filter_is_found_to_help_only_where_there_is_something_to_learn(late_phi, holds):
    helps = claims(time_experiments([simulated(seed, 0.0, late_phi) for seed in range(8)]), None)[0]
    assert (helps.verdict == "holds") == holds


def test_without_long_series_nothing_is_claimed():
    assert {claim.verdict for claim in claims(time_experiments([[1.0] * 49]), None)} == {"too little data"}
