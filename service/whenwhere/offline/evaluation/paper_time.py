"""The paper's experiments on time: its Kalman filter (AlgKF) against the same fit left frozen (AlgMLE)."""

from copy import deepcopy
from typing import Any

import numpy as np

from whenwhere.common.arrays import Floats
from whenwhere.common.progress_bar import progress_bar
from whenwhere.forecast.model import MIN_GAP_H
from whenwhere.forecast.paper.arma import advance, next_gap_h
from whenwhere.forecast.paper.start import start
from whenwhere.offline.evaluation.measures import mean_over_people

TRAINING_PERCENTS = tuple(range(20, 100, 10))
MIN_GAPS = 50
"""The smallest share must leave ten gaps to fit to."""
MAX_SERIES = 200
"""The longest ones; each takes eight fits."""
SETTLED = 30
"""The iteration after which the paper's error drops."""
EXAMPLES = 3


def squared_errors(gaps_h: list[float], percent: int) -> Floats | None:
    """Fit to the first `percent` of a series. Rows are AlgKF and AlgMLE; columns are the later gaps."""
    cut = len(gaps_h) * percent // 100
    if (learning := start(gaps_h[:cut])) is None:
        return None
    frozen, errors = deepcopy(learning), []
    for gap_h in gaps_h[cut:]:
        errors.append((next_gap_h(learning) - gap_h, next_gap_h(frozen) - gap_h))
        advance(learning, gap_h)
        advance(frozen, gap_h, learn=False)
    return np.square(errors).T


def time_experiments(series: list[list[float]]) -> dict[str, Any] | None:
    """None if nobody has `MIN_GAPS` gaps."""
    longest = sorted((gaps_h for gaps_h in series if len(gaps_h) >= MIN_GAPS), key=len, reverse=True)
    runs = []
    for gaps_h in progress_bar(longest[:MAX_SERIES], "fitting", unit=" people", leave=False):
        fitted = [one for percent in TRAINING_PERCENTS if (one := squared_errors(gaps_h, percent)) is not None]
        if len(fitted) == len(TRAINING_PERCENTS):
            runs.append(fitted)
    if not runs:
        return None
    mse = np.array([[errors.mean(axis=1) for errors in run] for run in runs])
    log_ratios = _log(mse[:, :, 0]) - _log(mse[:, :, 1])
    return {
        "people": len(runs),
        "training_percents": TRAINING_PERCENTS,
        "mse_h2": dict(zip(("AlgKF", "AlgMLE"), mse.mean(axis=0).T.tolist(), strict=True)),
        "typical_mse_h2": dict(zip(("AlgKF", "AlgMLE"), np.exp(_log(mse).mean(axis=0)).T.tolist(), strict=True)),
        "ratios": [mean_over_people(column).exp() for column in log_ratios.T],
        "ratio": mean_over_people(log_ratios.mean(axis=1)).exp(),
        "least_over_most_training": mean_over_people(log_ratios[:, 0] - log_ratios[:, -1]).exp(),
        "iterations": _iterations([run[0] for run in runs]),
    }


def _iterations(runs: list[Floats]) -> dict[str, Any]:
    long = [errors for errors in runs if errors.shape[1] >= 2 * SETTLED]
    drops = [_log(kf[SETTLED : 2 * SETTLED].mean()) - _log(kf[:SETTLED].mean()) for kf, _ in long]
    medians = np.median([errors[:, : 2 * SETTLED] for errors in long], axis=0) if long else np.zeros((2, 0))
    return {
        "people": len(long),
        "later_over_earlier": mean_over_people(drops).exp(),
        "median_error_h": np.sqrt(medians).round(2).tolist(),
        "example_errors_h": [np.sqrt(errors).round(2).tolist() for errors in runs[:EXAMPLES]],
    }


def _log(mse: Floats) -> Floats:
    """A perfectly regular series has no error at all."""
    return np.log(np.maximum(mse, MIN_GAP_H**2))
