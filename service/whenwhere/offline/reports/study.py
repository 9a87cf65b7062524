"""The report of `whenwhere study`."""

from collections.abc import Sequence
from typing import Any

from whenwhere.forecast.predictability.curve import PUBLISHED, AccuracyCurve, Shape
from whenwhere.offline.reports import study_charts as charts
from whenwhere.offline.reports.page import Block, Fact, Facts, PageTable, Report, Terms, Verdict, counted
from whenwhere.offline.reports.study_answers import PAPER_FAILING, PAPER_PEOPLE, answers
from whenwhere.offline.study.bins import MIN_PEOPLE
from whenwhere.offline.study.metrics import SIGNIFICANCE
from whenwhere.offline.study.study import Study

_TERMS = {
    "Accuracy": "The share of a person's visits that an order-2 Markov chain predicts. It names the place that has "
    "most "
    "often followed their last two, before it learns the answer.",
    "Real entropy, s": "How varied a person's sequence of places is, in bits. Each bit doubles the number of places "
    "that the next visit could as well be at.",
    "Uncorrelated, random entropy": "The same without the order of the visits, and without their frequencies too.",
    "Fano bound": "The highest accuracy that any predictor could reach at a person's real entropy, were that exact.",
    "Bin": "The people whose real entropy lies in one step of 0.05 bits. Its s is the upper edge.",
    "μ(s), σ(s)": "The curve: the mean accuracy at entropy s, which is a straight line, and the standard deviation "
    "around it. Within a bin, accuracy is taken to follow a Gaussian, or bell curve.",
    "Published": "The curve in “Functional Gaussian Distribution Modelling of Mobility Prediction Accuracy for "
    "Wireless "
    f"Users”, from the call records of {PAPER_PEOPLE:,} people. This study repeats that paper's steps.",
    "The test, p": "Kolmogorov-Smirnov: p is the chance of a bin lying so far from the curve if the curve were right. "
    f"A bin fails if p is under {SIGNIFICANCE}.",
    "MSE, BIC": "The mean squared error of a fit, and a score that adds a charge for each coefficient. Lower is "
    "better.",
}
_PASSES, _FAILS = Verdict("passes", "good"), Verdict("fails", "bad")


def study_report(study: Study, metrics: dict[str, Any]) -> Report:
    summary = (
        "How often a person's next place can be predicted, and whether the variety of their visits (their entropy) "
        f"tells that in advance. It covers the {metrics['people']:,} of {metrics['people_seen']:,} people who have "
        f"check-ins on at least {counted(metrics['min_active_days'], 'day')}, and repeats a paper's study of call "
        f"records."
    )
    sections: dict[str, list[Block]] = {
        "Headline figures": _headlines(metrics),
        "Terms": [Terms(_TERMS)],
        "People": _people(study, metrics),
        "Accuracy by entropy": _curve(study, metrics),
        "Within a bin": _bins(study, metrics),
        "Spread": _spread(study),
        "Goodness of fit": _tests(study, metrics),
    }
    return Report("Predictability study", summary, answers(metrics), sections)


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


def _headlines(metrics: dict[str, Any]) -> list[Block]:
    mean, fitted = metrics["mean"], metrics["fitted"]
    facts = [
        Fact(
            f"{mean['accuracy']:.1%}",
            "of visits are predicted from the two before",
            f"by the most visited place: {mean['most_visited_accuracy']:.1%}",
        ),
        Fact(
            f"{mean['real_entropy']:.2f} bits",
            "is the mean entropy",
            f"with no habits at all: {mean['random_entropy']:.2f}",
        ),
        Fact(
            f"{100 * fitted['mean_absolute_error']:.1f} points",
            "is the mean error of accuracy as estimated from entropy",
            f"one figure for all: {100 * metrics['error_without_entropy']:.1f}",
        ),
        Fact(
            f"{fitted['bins_failing_ks']:.0%}",
            "of groups of equal entropy do not follow the curve",
            f"in the paper: {PAPER_FAILING:.0%}; by chance: {SIGNIFICANCE:.0%}",
        ),
    ]
    return [Facts(facts)]


def _people(study: Study, metrics: dict[str, Any]) -> list[Block]:
    return [
        f"Each person is measured over their whole history, and days are those of UTC. The mean Fano bound is "
        f"{metrics['mean']['fano_bound']:.1%}. Entropy is only estimated, and so is the bound: the chain is above it "
        f"for "
        f"{metrics['above_fano_bound']:.1%} of people.",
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
        f"Along the line, each bit of entropy {'lowers' if study.curve.slope < 0 else 'raises'} accuracy by "
        f"{100 * abs(study.curve.slope):.1f} points. It accounts for {metrics['straightness']['explained']:.0%} of the "
        "variance between the bins' means.",
        charts.accuracy_by_entropy(study),
        PageTable(
            ["", "Fitted here", "Published"],
            rows,
            "The fitted curve is scored on the people it was fitted to, and held level beyond its range.",
        ),
    ]


def _bins(study: Study, metrics: dict[str, Any]) -> list[Block]:
    return [
        f"{len(study.bins)} bins have at least {MIN_PEOPLE} people, and hold {metrics['people_in_bins']:,} in all. "
        f"In each, "
        "a smooth histogram of accuracy is made (a kernel estimate), and a Gaussian is fitted to it by least squares.",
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
    rows: list[Sequence[str | Verdict]] = [
        (
            f"s = {one['entropy']:.2f}",
            _FAILS if p < SIGNIFICANCE else _PASSES,
            f"{one['people']:,}",
            *(f"{one[key]:.3f}" for key in ("mean", "std", "fano_bound")),
            *(f"{one['ks'][curve]['p']:.3f}" for curve in ("fitted", "published")),
        )
        for one, p in zip(bins, p_values, strict=True)
    ]
    header = ["Bin", "Test", "People", "μ", "σ", "Fano bound", "p, fitted", "p, published"]
    return [
        f"Against the fitted curve, {sum(p < SIGNIFICANCE for p in p_values)} of {len(bins)} bins fail the test.",
        charts.ks_tests(study, p_values, SIGNIFICANCE),
        PageTable(header, rows, "Every bin", text_columns=2, folded=True),
    ]
