"""The report of `whenwhere study`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from whenwhere.forecast.predictability.curve import PUBLISHED, AccuracyCurve, Shape
from whenwhere.offline.reports import study_charts as charts
from whenwhere.offline.reports.page import Block, Facts, PageTable, write_report
from whenwhere.offline.study.metrics import SIGNIFICANCE
from whenwhere.offline.study.study import Study


def write_study(out: Path, source: str, study: Study, metrics: dict[str, Any]) -> Path:
    summary = (
        f"How well real entropy tells the accuracy of next-place prediction in {source}. This repeats "
        "“Functional Gaussian Distribution Modelling of Mobility Prediction Accuracy for Wireless Users”, "
        "whose published curve comes from the call records of 142,288 people."
    )
    sections = {
        "People": _people(study, metrics),
        "Accuracy by entropy": _curve(study, metrics),
        "Within a bin": _bins(study, metrics),
        "Spread": _spread(study),
        "Goodness of fit": _tests(study, metrics),
    }
    return write_report(out, "Predictability study", summary, sections, metrics)


def _signed(value: float) -> str:
    return f"{'−' if value < 0 else '+'} {abs(value):.4g}"


def mean_formula(curve: AccuracyCurve) -> str:
    """
    >>> mean_formula(PUBLISHED)
    '0.9845 − 0.1726s'
    """
    return f"{curve.intercept:.4g} {_signed(curve.slope)}s"


def std_formula(shape: Shape, coefficients: Sequence[float]) -> str:
    """
    >>> std_formula(PUBLISHED.std_shape, PUBLISHED.std_coefficients)
    '0.09415·exp(−((s − 2.548)/1.96)²)'
    """
    terms = zip(coefficients[::3], coefficients[1::3], coefficients[2::3], strict=True)
    if shape == "quadratic":
        a, b, c = coefficients
        return f"{a:.4g}s² {_signed(b)}s {_signed(c)}"
    return " + ".join(f"{a:.4g}·exp(−((s {_signed(-b)})/{c:.4g})²)" for a, b, c in terms)


def _people(study: Study, metrics: dict[str, Any]) -> list[Block]:
    mean = metrics["mean"]
    facts = {
        f"people kept, of {metrics['people_seen']:,}": f"{metrics['people']:,}",
        "mean real entropy": f"{mean['real_entropy']:.3f} bits",
        "mean Markov accuracy": f"{mean['accuracy']:.1%}",
        "mean Fano bound": f"{mean['fano_bound']:.1%}",
    }
    return [
        Facts(facts),
        f"Kept are those with check-ins on at least {metrics['min_active_days']} days (UTC), each measured "
        "over their whole history. Accuracy is that of an order-2 Markov chain, which predicts each visit "
        "before it learns it. The Fano bound is the most that any predictor could reach if the entropy were "
        f"exact; the chain beats it for {metrics['above_fano_bound']:.1%} of people.",
        charts.population(study),
    ]


def _curve(study: Study, metrics: dict[str, Any]) -> list[Block]:
    fitted, published = metrics["fitted"], metrics["published"]
    measures = [
        ("Expected minus actual accuracy, mean", "bias", "+.3f"),
        ("Mean absolute error", "mean_absolute_error", ".3f"),
        ("People within one σ (68% for a Gaussian)", "within_one_std", ".0%"),
        ("MSE of μ(s) over the bins", "mse_of_bin_means", ".2e"),
        ("Bins failing the test", "bins_failing_ks", ".0%"),
    ]
    rows = [
        ["μ(s)", *(mean_formula(curve) for curve in (study.curve, PUBLISHED))],
        ["σ(s)", *(std_formula(curve.std_shape, curve.std_coefficients) for curve in (study.curve, PUBLISHED))],
        *([name, format(fitted[key], spec), format(published[key], spec)] for name, key, spec in measures),
    ]
    return [
        f"A bit of entropy moves accuracy by {100 * study.curve.slope:+.1f} points. For these people "
        f"the published line is {100 * abs(published['bias']):.1f} points too "
        f"{'high' if published['bias'] > 0 else 'low'} on average.",
        charts.accuracy_by_entropy(study),
        PageTable(
            ["", "Fitted here", "Published"],
            rows,
            "The fitted curve is scored on the people it was fitted to, and held level beyond its range.",
        ),
    ]


def _bins(study: Study, metrics: dict[str, Any]) -> list[Block]:
    return [
        f"Bins are 0.05 bits wide, and s is a bin's upper edge. {len(study.bins)} bins are full enough, "
        f"and hold {metrics['people_in_bins']:,} people. In each, the density of accuracy is estimated "
        "with a kernel, and a Gaussian is fitted to that by least squares.",
        charts.densities(study),
    ]


def _spread(study: Study) -> list[Block]:
    rows = [
        [charts.SHAPE_NAMES[fit.shape], std_formula(fit.shape, fit.coefficients), f"{fit.mse:.3e}", f"{fit.bic:.1f}"]
        for fit in study.spreads
    ]
    chosen = [fit.shape for fit in study.spreads].index(study.curve.std_shape)
    return [
        "The paper compares its fits of σ(s) by mean squared error. But a sum of two Gaussians contains "
        "the single one and cannot lose to it, so the choice here is by BIC, which charges for coefficients.",
        charts.spreads(study),
        PageTable(["Fit", "σ(s)", "MSE", "BIC"], rows, marked=[chosen], text_columns=2),
    ]


def _tests(study: Study, metrics: dict[str, Any]) -> list[Block]:
    bins = metrics["bins"]
    p_values = [one["ks"]["fitted"]["p"] for one in bins]
    failed = [i for i, p in enumerate(p_values) if p < SIGNIFICANCE]
    rows = [
        [
            f"{one['entropy']:.2f}",
            f"{one['people']:,}",
            *(f"{one[key]:.3f}" for key in ("mean", "std", "fano_bound")),
            *(f"{one['ks'][curve]['p']:.3f}" for curve in ("fitted", "published")),
        ]
        for one in bins
    ]
    header = ["s", "People", "μ", "σ", "Fano bound", "p, fitted", "p, published"]
    return [
        f"Against the fitted curve, {len(failed)} of {len(bins)} bins fail a Kolmogorov-Smirnov test at "
        f"{SIGNIFICANCE:.0%}. In the paper 30% did. The test finds less in small bins, so with fewer people "
        "than the paper's a lower share does not show a better fit.",
        charts.ks_tests(study, p_values, SIGNIFICANCE),
        PageTable(header, rows, "Every bin", marked=failed, folded=True),
    ]
