"""The one maximum-likelihood fit that starts a person's filter, by the method of Box and Jenkins."""

import warnings
from itertools import product
from typing import Any

import numpy as np
from statsmodels.tsa.stattools import acf, kpss, pacf

from whenwhere.common.arrays import Floats
from whenwhere.forecast.model import MIN_GAP_H
from whenwhere.forecast.paper.arma import Arma
from whenwhere.forecast.paper.likelihood import QuickArma

MAX_ORDER = 3
SAME_H = 1e-9
"""Gaps that differ by less than this differ by rounding."""


def start(gaps_h: list[float]) -> Arma | None:
    """The model of these gaps (oldest first), or None if the fit fails."""
    # statsmodels warns of short series, starting values and p-values off its table, all of them usual here.
    with warnings.catch_warnings(action="ignore"):
        try:
            return _start(np.array(gaps_h))
        except ValueError:
            return None


def _start(gaps_h: Floats) -> Arma:
    d = int(np.ptp(gaps_h) > SAME_H and not is_stationary(gaps_h))
    series = np.diff(gaps_h, d)
    mean, scale = series.mean(), series.std()
    if np.ptp(series) > SAME_H:
        # Unit variance keeps the optimiser's tolerances meaningful for gaps of minutes and of months.
        phi, theta, variance, errors = _best_fit((series - mean) / scale)
        variance, errors = variance * scale**2, errors * scale
    else:
        phi, theta, variance, errors = np.zeros(1), np.zeros(0), MIN_GAP_H**2, np.zeros(0)
    return {
        "orders": [len(phi), d, len(theta)],
        "coefficients": phi.tolist(),
        "covariance": np.eye(len(phi)).tolist(),
        "theta": theta.tolist(),
        "variance": float(variance),
        "mean": float(mean),
        "gaps": gaps_h[::-1][: len(phi) + d].tolist(),
        "errors": errors[::-1][: len(theta)].tolist(),
    }


def is_stationary(series: Floats) -> bool:
    """The KPSS test at 5%, with its authors' shorter lag rule; the automatic one can divide by zero."""
    statistic, _, _, critical = kpss(series, nlags=int(4 * (len(series) / 100) ** 0.25))
    return bool(statistic <= critical["5%"])


def candidate_orders(series: Floats) -> list[tuple[int, int]]:
    """The (p, q) that the correlograms point to. Of the two, the one that ends first is said to cut off."""
    lags = min(2 * MAX_ORDER, len(series) // 2)
    q = _last_significant(acf(series, nlags=lags, fft=False), len(series))
    p = _last_significant(pacf(series, nlags=lags, method="ldb"), len(series))
    if min(p, q) > MAX_ORDER:
        return [(p + 1, q + 1) for p, q in product(range(MAX_ORDER), repeat=2)]
    if min(p, q) == 0:
        return [(1, 0)]
    return [(p, 0) if p <= q else (0, q)]


def _last_significant(correlations: Floats, length: int) -> int:
    return int(np.flatnonzero(np.abs(correlations) > 1.96 / np.sqrt(length))[-1])


def _best_fit(series: Floats) -> tuple[Floats, Floats, float, Floats]:
    fits = (fit for p, q in candidate_orders(series) if (fit := _fit(series, p, q)))
    if (best := min(fits, key=lambda fit: fit.aic, default=None)) is None:
        raise ValueError("no order could be fitted")
    # statsmodels adds the moving-average terms where the paper subtracts them.
    return best.arparams, -best.maparams, best.scale, best.resid


def _fit(series: Floats, p: int, q: int) -> Any:
    """None if this order cannot be fitted, which need not be true of the others."""
    try:
        fit = QuickArma(series, p, q).fitted()
    except np.linalg.LinAlgError:
        return None
    return fit if np.isfinite([fit.aic, *fit.params, *fit.resid]).all() else None
