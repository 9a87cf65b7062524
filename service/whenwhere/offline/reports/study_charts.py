"""The figures of the entropy study."""

import numpy as np
from matplotlib.axes import Axes

from whenwhere.common.arrays import Floats
from whenwhere.forecast.predictability.curve import BINS_PER_BIT, PUBLISHED, Shape, spread
from whenwhere.offline.reports.charts import BLUE, GREEN, GREY, INK, ORANGE, PINK, RED, SKY, Chart, chart, log_scale
from whenwhere.offline.study.bins import MIN_PEOPLE, Bin
from whenwhere.offline.study.study import Study

SHAPE_NAMES: dict[Shape, str] = {"quadratic": "quadratic", "gaussian": "Gaussian", "two_gaussians": "two Gaussians"}

_ENTROPY = "real entropy s (bits)"


def _column(study: Study, field: str) -> Floats:
    return np.array([getattr(person, field) for person in study.people])


def _fitted_range(study: Study) -> Floats:
    return np.linspace(study.curve.min_entropy, study.curve.max_entropy, 200)


def population(study: Study) -> Chart:
    with chart("How entropy and accuracy are spread over the people kept.", panels=2) as drawn:
        entropies, accuracies = drawn.axes
        edges = np.arange(0, _column(study, "random_entropy").max() + 0.4, 0.2).tolist()
        for kind, colour in (("real", BLUE), ("uncorrelated", ORANGE), ("random", GREY)):
            entropies.hist(_column(study, f"{kind}_entropy"), edges, color=colour, alpha=0.6, label=kind)
        entropies.set(title="Entropy", xlabel="bits", ylabel="people")
        for field, name, colour in (("accuracy", "order-2 Markov", BLUE), ("fano_bound", "Fano bound", GREEN)):
            accuracies.hist(_column(study, field), 40, range=(0, 1), color=colour, alpha=0.6, label=name)
        accuracies.set(title="Accuracy", xlabel="share of visits predicted", xlim=(0, 1))
    return drawn


def accuracy_by_entropy(study: Study) -> Chart:
    caption = (
        "Each grey dot is a person. The bands are one σ either side of μ, over the range of the fitted bins. Where a "
        "straight line fits, the bins' means scatter evenly around it."
    )
    with chart(caption, panels=2, height_in=3.4) as drawn:
        axes, misses = drawn.axes
        people = _column(study, "real_entropy"), _column(study, "accuracy")
        axes.scatter(*people, s=7, color=GREY, alpha=0.5, linewidths=0, rasterized=True)
        s, edges = _fitted_range(study), [one.entropy for one in study.bins]
        for curve, name, colour in ((study.curve, "fitted here", BLUE), (PUBLISHED, "published", RED)):
            mean, std = curve.mean(s), curve.std(s)
            axes.fill_between(s, mean - std, mean + std, color=colour, alpha=0.13, linewidth=0)
            axes.plot(s, mean, color=colour, label=f"μ(s), {name}")
        means = np.array([one.gaussian[0] for one in study.bins])
        axes.plot(edges, means, "o", color=INK, markersize=2.5, label="a bin's mean")
        axes.plot(edges, [one.fano_bound for one in study.bins], "--", color=GREEN, label="Fano bound")
        axes.set(title="Accuracy by entropy", xlabel=_ENTROPY, ylim=(0, 1))
        misses.axhline(0, color=BLUE, label="μ(s), fitted here")
        misses.plot(edges, 100 * (means - study.curve.mean(np.array(edges))), "o", color=INK, label="a bin's mean")
        misses.set(title="What the line misses", xlabel=_ENTROPY, ylabel="points of accuracy")
    return drawn


def densities(study: Study) -> Chart:
    caption = "The fullest bin in each sixth of them. Both Gaussians are widened by the kernel, as the estimate is."
    with chart(caption, panels=6, height_in=2.2) as drawn:
        groups = np.array_split(np.array(study.bins), len(drawn.axes))
        for axes, group in zip(drawn.axes, groups, strict=True):
            _density(axes, max(group, key=lambda one: len(one.accuracies)), study)
    return drawn


def _density(axes: Axes, one: Bin, study: Study) -> None:
    x, model = one.grid, study.curve.expected(one.entropy)
    axes.fill_between(x, one.density(x), color=SKY, alpha=0.4, linewidth=0, label="kernel estimate")
    axes.plot(x, one.smoothed_normal(x, *one.gaussian), color=INK, label="its Gaussian")
    axes.plot(x, one.smoothed_normal(x, **model), "--", color=BLUE, label="from μ(s), σ(s)")
    axes.set(title=f"s = {one.entropy:.2f}, {len(one.accuracies):,} people", xlabel="accuracy", ylabel="density")
    axes.set_ylim(bottom=0)


def spreads(study: Study) -> Chart:
    with chart("The deviation of each bin's Gaussian, and the three fits. The solid one has the lowest BIC.") as drawn:
        (axes,) = drawn.axes
        s = _fitted_range(study)
        axes.plot(
            *zip(*[(one.entropy, one.gaussian[1]) for one in study.bins], strict=True), "o", color=INK, label="bins"
        )
        for fit, colour in zip(study.spreads, (ORANGE, BLUE, PINK), strict=True):
            line = "-" if fit.shape == study.curve.std_shape else "--"
            axes.plot(s, spread(fit.shape, fit.coefficients, s), line, color=colour, label=SHAPE_NAMES[fit.shape])
        axes.plot(s, PUBLISHED.std(s), ":", color=RED, label="published")
        axes.set(title="σ of accuracy", xlabel=_ENTROPY, ylim=(0, None))
    return drawn


def ks_tests(study: Study, p_values: list[float], significance: float) -> Chart:
    caption = f"A bin under the dashed line fails. Bins of fewer than {MIN_PEOPLE} people are not used."
    with chart(caption, panels=2) as drawn:
        test, sizes = drawn.axes
        edges = [one.entropy for one in study.bins]
        test.scatter(edges, np.maximum(p_values, 1e-4), s=16, c=[RED if p < significance else BLUE for p in p_values])
        test.axhline(significance, color=GREY, linestyle="--")
        test.set(title="Against the fitted curve", xlabel=_ENTROPY, ylabel="p, floored at 0.0001")
        log_scale(test)
        sizes.bar(edges, [len(one.accuracies) for one in study.bins], 0.8 / BINS_PER_BIT, color=BLUE)
        sizes.set(title="People in each bin", xlabel=_ENTROPY)
    return drawn
