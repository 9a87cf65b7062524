"""The numbers of a study, as `metrics.json` holds them."""

from typing import Any

import numpy as np
from scipy import stats

from whenwhere.forecast.predictability.curve import PUBLISHED, AccuracyCurve
from whenwhere.offline.study.bins import Bin
from whenwhere.offline.study.people import Subject
from whenwhere.offline.study.study import Study

SIGNIFICANCE = 0.05


def study_metrics(study: Study, people_seen: int, min_active_days: int) -> dict[str, Any]:
    curves = {"fitted": study.curve, "published": PUBLISHED}
    bins = [_bin_metrics(one, curves) for one in study.bins]
    s = [one.entropy for one in study.bins]
    accuracies = np.array([person.accuracy for person in study.people])
    slope, intercept = np.polyfit(s, [one["sample_mean"] for one in bins], 1)
    return {
        "people_seen": people_seen,
        "min_active_days": min_active_days,
        "people": len(study.people),
        "people_in_bins": sum(one["people"] for one in bins),
        "mean": dict(zip(Subject._fields, np.mean(study.people, axis=0), strict=True)),
        "above_fano_bound": np.mean([person.accuracy > person.fano_bound for person in study.people]),
        **{name: _curve_metrics(name, curve, study, bins) for name, curve in curves.items()},
        "error_without_entropy": np.abs(accuracies - accuracies.mean()).mean(),
        "straightness": _straightness(study),
        "line_through_sample_means": {"intercept": intercept, "slope": slope},
        "std_fits": [fit._asdict() for fit in study.spreads],
        "bins": bins,
    }


def _straightness(study: Study) -> dict[str, Any]:
    """The line beside a parabola through the same means, at the bin where the two are furthest apart."""
    s, means = np.array([(one.entropy, one.gaussian[0]) for one in study.bins]).T
    line, parabola = (np.polyval(np.polyfit(s, means, degree), s) for degree in (1, 2))
    line_error, parabola_error = (max(np.sum((fit - means) ** 2), 1e-12) for fit in (line, parabola))
    freedom, worst = len(s) - 3, np.abs(line - parabola).argmax()
    return {
        "explained": 1 - line_error / max(np.sum((means - means.mean()) ** 2), line_error),
        "p_of_no_bend": stats.f.sf(freedom * (line_error / parabola_error - 1), 1, freedom),
        "entropy": s[worst],
        "line": line[worst],
        "parabola": parabola[worst],
    }


def _bin_metrics(one: Bin, curves: dict[str, AccuracyCurve]) -> dict[str, Any]:
    tests = {name: one.ks_test(curve) for name, curve in curves.items()}
    return {
        "entropy": one.entropy,
        "people": len(one.accuracies),
        "sample_mean": one.accuracies.mean(),
        "sample_std": one.accuracies.std(ddof=1),
        "mean": one.gaussian[0],
        "std": one.gaussian[1],
        "fano_bound": one.fano_bound,
        "ks": {name: {"distance": distance, "p": p} for name, (distance, p) in tests.items()},
    }


def _curve_metrics(name: str, curve: AccuracyCurve, study: Study, bins: list[dict[str, Any]]) -> dict[str, Any]:
    expected = [curve.expected(person.real_entropy) for person in study.people]
    errors = np.array([e["mean"] - p.accuracy for e, p in zip(expected, study.people, strict=True)])
    return {
        "curve": curve.model_dump(),
        "mse_of_bin_means": np.mean([(curve.expected(b["entropy"])["mean"] - b["mean"]) ** 2 for b in bins]),
        "bias": errors.mean(),
        "mean_absolute_error": np.abs(errors).mean(),
        "within_one_std": np.mean(np.abs(errors) <= [e["std"] for e in expected]),
        "bins_failing_ks": np.mean([one["ks"][name]["p"] < SIGNIFICANCE for one in bins]),
    }
