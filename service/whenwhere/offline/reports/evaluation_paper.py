"""The part of the evaluation report that repeats the paper's experiments."""

from typing import Any

from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from whenwhere.offline.evaluation.measures import MIN_PEOPLE
from whenwhere.offline.evaluation.paper_places import MIN_FORECASTS, PAPER_XI, XI_TRAINING_PERCENT
from whenwhere.offline.evaluation.paper_time import MIN_GAPS, SETTLED, TRAINING_PERCENTS
from whenwhere.offline.reports.charts import BLUE, GREEN, GREY, RED, Chart, chart, log_scale
from whenwhere.offline.reports.evaluation_charts import error_bars
from whenwhere.offline.reports.evaluation_text import with_interval
from whenwhere.offline.reports.page import Block, PageTable, Terms, Tone, Verdict

_ALGORITHMS = {"AlgKF": BLUE, "AlgMLE": RED}
_TONES: dict[str, Tone] = {"holds": "good", "does not hold": "bad"}
_TERMS = {
    "AlgMLE": "The paper's time-series model (ARMA) of a person's gaps, fitted once to the first part of them, the "
    "training share, and then frozen.",
    "AlgKF": "The same fit, which goes on learning from each gap by a Kalman filter. An iteration is one such step.",
    "MSE": "The mean squared error of the forecast gap.",
    "ξ": "The weight that the paper's ranking of places gives a person's habit at that hour of the week. The rest goes "
    "to their friends' check-ins.",
}


def paper_sections(paper: dict[str, Any]) -> dict[str, list[Block]]:
    return {
        "The paper's claims": _claims(paper),
        "The paper on time": _time(paper["time"]),
        "The paper on places": _places(paper["places"]),
    }


def _claims(paper: dict[str, Any]) -> list[Block]:
    claims = paper["claims"]
    rows = [
        (
            one.claim,
            Verdict(one.verdict, _TONES.get(one.verdict, "unsure")),
            one.measure,
            with_interval(one.estimate),
            one.needed,
        )
        for one in claims
    ]
    return [
        "The paper is “When and Where: Predicting Human Movements Based on Social Spatial-Temporal Events”. "
        "Its experiments are repeated here over the whole period. A claim holds if the whole interval meets "
        "it, does not hold if none of it does, and is otherwise not shown.",
        Terms(_TERMS),
        PageTable(
            ["Claim", "Verdict", "Measure", "Found", "Needed"],
            rows,
            "The paper gives few numbers, so what is needed is our reading of its words.",
            text_columns=3,
        ),
    ]


def _time(time: dict[str, Any] | None) -> list[Block]:
    if time is None or time["people"] < MIN_PEOPLE:
        return [f"There is too little data: it takes {MIN_PEOPLE} people with at least {MIN_GAPS} gaps each."]
    return [
        f"For each of {time['people']:,} people with at least {MIN_GAPS} gaps, both forecast the gaps after the "
        "training share, one at a time. A few long absences dominate a mean of squares, so ratios are averaged "
        "geometrically.",
        _by_training(time),
        _by_iteration(time["iterations"]),
    ]


def _places(places: dict[str, Any] | None) -> list[Block]:
    if places is None or places["people"] < MIN_PEOPLE:
        return [f"There is too little data: it takes {MIN_PEOPLE} people with over {MIN_FORECASTS} meetings each."]
    return [
        f"For each of {places['people']:,} people with over {MIN_FORECASTS} meetings, the first part of "
        "their meetings is training and the rest are scored, each from all that came before it. The privacy "
        "rule is off, as in the paper.",
        _place_chart(places),
    ]


def _training_axis(axes: Axes) -> None:
    axes.set_xlabel("training share, %")
    axes.set_xticks(TRAINING_PERCENTS)


def _by_training(time: dict[str, Any]) -> Chart:
    with chart("Below the dashed line, the Kalman filter helps.", panels=2) as drawn:
        errors, ratios = drawn.axes
        for name, colour in _ALGORITHMS.items():
            errors.plot(TRAINING_PERCENTS, time["mse_h2"][name], "o-", color=colour, label=f"{name}, mean")
            typical = time["typical_mse_h2"][name]
            errors.plot(TRAINING_PERCENTS, typical, ":", color=colour, label=f"{name}, geometric mean")
        errors.set(title="MSE, over people", ylabel="hours²")
        log_scale(errors)
        ratios.axhline(1, color=GREY, linestyle="--", linewidth=1)
        error_bars(ratios, TRAINING_PERCENTS, time["ratios"], BLUE)
        ratios.set(title="AlgKF's error ÷ AlgMLE's")
        for axes in drawn.axes:
            _training_axis(axes)
    return drawn


def _by_iteration(iterations: dict[str, Any]) -> Chart:
    panels = {f"Person {i}": one for i, one in enumerate(iterations["example_errors_h"], 1)}
    if iterations["people"] >= MIN_PEOPLE:
        panels[f"Median of {iterations['people']:,} people"] = iterations["median_error_h"]
    caption = f"Error by iteration after 20% training, for the longest series. The line marks {SETTLED}."
    with chart(caption, len(panels), height_in=2.4) as drawn:
        for axes, (title, errors) in zip(drawn.axes, panels.items(), strict=True):
            for (name, colour), one in zip(_ALGORITHMS.items(), errors, strict=True):
                axes.plot(range(1, len(one) + 1), one, color=colour, linewidth=0.9, alpha=0.8, label=name)
            axes.axvline(SETTLED, color=GREY, linestyle="--", linewidth=1)
            axes.set(title=title, xlabel="iteration", ylabel="absolute error (hours)", ylim=(0, None))
    return drawn


def _place_chart(places: dict[str, Any]) -> Chart:
    caption = (
        f"The values of ξ are compared on {places['forecasts']:,} forecasts, at {XI_TRAINING_PERCENT}% training. A "
        f"larger "
        "share leaves only later meetings to score, so those lines also follow changes over time."
    )
    with chart(caption, panels=2) as drawn:
        by_xi, by_training = drawn.axes
        for xi, accuracy in zip(places["xis"], places["accuracy_by_xi"], strict=True):
            style: dict[str, Any] = {"linestyle": "--", "zorder": 3} if xi == PAPER_XI else {}
            colour = RED if xi == PAPER_XI else colormaps["viridis"](0.85 * xi)
            by_xi.plot(range(1, len(accuracy) + 1), accuracy, color=colour, label=f"ξ = {xi}", **style)
        by_xi.set(title="Accuracy@N by ξ", xlabel="N")
        for (top, estimates), colour in zip(places["accuracy_by_training"].items(), (BLUE, GREEN), strict=True):
            label = top.replace("at_", "Accuracy@")
            error_bars(by_training, TRAINING_PERCENTS, estimates, colour, label)
        by_training.set(title="Accuracy by training share")
        _training_axis(by_training)
        for axes in drawn.axes:
            axes.set_ylim(bottom=0)
            axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return drawn
