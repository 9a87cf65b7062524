"""The part of the evaluation report that repeats the paper's experiments."""

from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from whenwhere.offline.evaluation.paper_places import MIN_FORECASTS, PAPER_XI, XI_TRAINING_PERCENT
from whenwhere.offline.evaluation.paper_time import MIN_GAPS, SETTLED, TRAINING_PERCENTS
from whenwhere.offline.reports.charts import BLUE, GREEN, GREY, RED, Chart, chart
from whenwhere.offline.reports.evaluation_charts import error_bars
from whenwhere.offline.reports.evaluation_text import with_interval
from whenwhere.offline.reports.page import Block, PageTable

_ALGORITHMS = {"AlgKF": BLUE, "AlgMLE": RED}


def paper_sections(paper: dict[str, Any]) -> dict[str, list[Block]]:
    return {
        "The paper's claims": _claims(paper),
        "The paper on time": _time(paper["time"]),
        "The paper on places": _places(paper["places"]),
    }


def _claims(paper: dict[str, Any]) -> list[Block]:
    claims = paper["claims"]
    rows = [[one.claim, one.verdict, one.measure, with_interval(one.estimate), one.needed] for one in claims]
    return [
        "The paper is “When and Where: Predicting Human Movements Based on Social Spatial-Temporal Events”. "
        "Its experiments are repeated here over the whole period. A claim holds if the whole interval meets "
        "it, does not hold if none of it does, and is otherwise not shown.",
        PageTable(
            ["Claim", "Verdict", "Measure", "Found", "Needed"],
            rows,
            "The paper gives few numbers, so the last column is our reading of its words.",
            marked=[i for i, one in enumerate(claims) if one.verdict == "holds"],
            text_columns=3,
        ),
    ]


def _time(time: dict[str, Any] | None) -> list[Block]:
    if time is None:
        return [f"These experiments need people with at least {MIN_GAPS} gaps that can be fitted; there are none."]
    return [
        f"For each of {time['people']:,} people with at least {MIN_GAPS} gaps, an ARMA model is fitted to "
        "the first part of their series and forecasts the rest, one gap at a time. AlgKF goes on learning; "
        "AlgMLE stays as fitted. A few long absences dominate a mean of squares, so ratios are averaged "
        "geometrically.",
        _by_training(time),
        _by_iteration(time["iterations"]),
    ]


def _places(places: dict[str, Any] | None) -> list[Block]:
    if places is None:
        return [f"These experiments need people with over {MIN_FORECASTS} meetings; there are none."]
    return [
        f"For each of {places['people']:,} people with over {MIN_FORECASTS} meetings, the first part of "
        "their meetings is training and the rest are scored, each from all that came before it. ξ weighs a "
        "person's habit at that hour of the week against their friends' check-ins. The privacy rule is "
        "off, as in the paper.",
        _place_chart(places),
    ]


def _training_axis(axes: Axes) -> None:
    axes.set_xlabel("training share")
    axes.set_xticks(TRAINING_PERCENTS, [f"{percent}%" for percent in TRAINING_PERCENTS])


def _by_training(time: dict[str, Any]) -> Chart:
    with chart("Below the dashed line, the Kalman filter helps.", columns=2) as drawn:
        errors, ratios = drawn.axes
        for name, colour in _ALGORITHMS.items():
            errors.plot(TRAINING_PERCENTS, time["mse_h2"][name], "o-", color=colour, label=f"{name}, mean")
            typical = time["typical_mse_h2"][name]
            errors.plot(TRAINING_PERCENTS, typical, ":", color=colour, label=f"{name}, geometric mean")
        errors.set(title="Mean squared error, over people", ylabel="hours²", yscale="log")
        errors.legend()
        ratios.axhline(1, color=GREY, linestyle="--", linewidth=1)
        error_bars(ratios, TRAINING_PERCENTS, time["ratios"], color=BLUE)
        ratios.set(title="AlgKF's error ÷ AlgMLE's")
        for axes in drawn.axes:
            _training_axis(axes)
    return drawn


def _by_iteration(iterations: dict[str, Any]) -> Chart:
    panels = {f"Person {i}": one for i, one in enumerate(iterations["example_errors_h"], 1)}
    if iterations["people"]:
        panels[f"Median of {iterations['people']:,} people"] = iterations["median_error_h"]
    caption = f"Error by iteration after 20% training, for the longest series. The line marks {SETTLED}."
    with chart(caption, columns=len(panels), height_in=2.8) as drawn:
        for axes, (title, errors) in zip(drawn.axes, panels.items(), strict=True):
            for (name, colour), one in zip(_ALGORITHMS.items(), errors, strict=True):
                axes.plot(range(1, len(one) + 1), one, color=colour, linewidth=0.9, alpha=0.8, label=name)
            axes.axvline(SETTLED, color=GREY, linestyle="--", linewidth=1)
            axes.set(title=title, xlabel="iteration", ylim=(0, None))
        drawn.axes[0].set_ylabel("absolute error (hours)")
        drawn.axes[0].legend()
    return drawn


def _place_chart(places: dict[str, Any]) -> Chart:
    caption = (
        f"Left: {places['forecasts']:,} forecasts, at {XI_TRAINING_PERCENT}% training. Right: a larger share "
        "leaves only later meetings to score, so the lines also follow changes over time."
    )
    with chart(caption, columns=2, height_in=4) as drawn:
        by_xi, by_training = drawn.axes
        for xi, accuracy in zip(places["xis"], places["accuracy_by_xi"], strict=True):
            style: dict[str, Any] = {"linestyle": "--", "zorder": 3} if xi == PAPER_XI else {}
            colour = RED if xi == PAPER_XI else colormaps["viridis"](0.85 * xi)
            by_xi.plot(range(1, len(accuracy) + 1), accuracy, color=colour, label=f"ξ = {xi}", **style)
        by_xi.set(title="Accuracy@N by ξ", xlabel="N")
        for (top, estimates), colour in zip(places["accuracy_by_training"].items(), (BLUE, GREEN), strict=True):
            label = top.replace("at_", "Accuracy@")
            error_bars(by_training, TRAINING_PERCENTS, estimates, color=colour, label=label)
        by_training.set(title="Accuracy by training share")
        _training_axis(by_training)
        for axes in drawn.axes:
            axes.set_ylim(bottom=0)
            axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
            axes.legend(loc="center right" if axes is by_xi else "lower right", ncols=2)
    return drawn
