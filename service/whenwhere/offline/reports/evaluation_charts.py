"""The figures that compare the models with the naive rules, and the map."""

from collections.abc import Sequence
from math import cos, radians
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator, PercentFormatter
from msgspec.structs import astuple

from whenwhere.common.arrays import Floats
from whenwhere.offline.evaluation.evaluate import Recording
from whenwhere.offline.evaluation.measures import MIN_PEOPLE, Calibration, Estimate
from whenwhere.offline.evaluation.scores import TOPS
from whenwhere.offline.reports.charts import BLUE, GREY, RED, Chart, chart
from whenwhere.offline.reports.evaluation_verdicts import RANGE_HOLDS, SPANS, TOO_FEW, checks
from whenwhere.offline.reports.page import counted

CITY_DEGREES = 0.1
_CALIBRATED = {name: f"a meeting {span}" for name, span in SPANS.items()} | {
    "first_place": "the first place",
    "first_companion": "the first friend",
    "anyone": "meeting anyone",
    "one_friend": "meeting one friend",
}


def error_bars(axes: Axes, xs: Sequence[float], estimates: Sequence[Estimate], colour: str, label: str = "") -> None:
    """A value from too few people to have an interval stands apart, hollow, on a bar as tall as the plot."""
    x, (values, lows, highs) = np.array(xs), np.array([astuple(one) for one in estimates]).T
    few = np.isnan(lows)
    axes.plot(x, np.where(few, np.nan, values), marker="o", color=colour, label=label)
    axes.vlines(x[~few], lows[~few], highs[~few], color=colour, linewidth=1.2, alpha=0.6)
    for at in x[few]:
        axes.axvline(at, color=colour, linestyle=":", linewidth=1, alpha=0.6)
    axes.plot(x[few], values[few], "o", color=colour, markerfacecolor="white")


def _by_history(axes: Axes, metrics: dict[str, Any], measure: str) -> None:
    groups = metrics["by_history"]
    names = {"adaptive": BLUE, "paper": RED, metrics["leads"][measure]["rule"]: GREY}
    for i, (name, colour) in enumerate(names.items()):
        xs = [x + 0.08 * (i - 1) for x in range(len(groups))]
        error_bars(axes, xs, [group[measure][name] for group in groups.values()], colour, name)
    _label_histories(axes, metrics)


def _label_histories(axes: Axes, metrics: dict[str, Any]) -> None:
    labels = [f"{name}\n({group['people']:,})" for name, group in metrics["by_history"].items()]
    axes.set_xticks(range(len(labels)), labels)
    axes.set(xlabel="meetings so far (people)", xlim=(-0.5, len(labels) - 0.5))


def _history_caption(metrics: dict[str, Any]) -> str:
    has_few = any(group["people"] < MIN_PEOPLE for group in metrics["by_history"].values())
    few = f" A hollow point on a dotted bar is from under {MIN_PEOPLE} people, and could be anywhere on it."
    return "Both models and the best simple rule, by the length of a person's history." + has_few * few


def time_by_history(metrics: dict[str, Any]) -> Chart:
    with chart(_history_caption(metrics), panels=2) as drawn:
        errors, coverage = drawn.axes
        _by_history(errors, metrics, "log_error")
        errors.set(title="Time error (lower is better)")
        covered = [group["interval_coverage"] for group in metrics["by_history"].values()]
        error_bars(coverage, range(len(covered)), covered, BLUE, "adaptive")
        coverage.axhline(RANGE_HOLDS, color=GREY, linestyle="--", linewidth=1, label="as it should be")
        _label_histories(coverage, metrics)
        coverage.set(title="Gaps within the 80% range", ylim=(min(0.6, coverage.get_ylim()[0]), 1.01))
        coverage.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return drawn


def places_by_history(metrics: dict[str, Any]) -> Chart:
    with chart(_history_caption(metrics), panels=len(TOPS)) as drawn:
        for axes, top in zip(drawn.axes, TOPS, strict=True):
            _by_history(axes, metrics, f"accuracy_at_{top}")
            axes.set(title=f"Accuracy@{top}", ylim=(-0.02, 1.02))
            axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return drawn


def calibration(found: dict[str, Calibration], scores: dict[str, Any]) -> Chart:
    verdicts = [one.verdict for one in checks(found, scores, with_range=False).values()]
    with chart("Points above the diagonal happened more often than stated.", len(found), height_in=3.1) as drawn:
        for axes, (name, one), verdict in zip(drawn.axes, found.items(), verdicts, strict=True):
            top = min(1.0, 1.1 * np.max(one.bins, initial=0.05)) if one.bins else 1.0
            axes.plot([0, top], [0, top], color=GREY, linestyle="--", linewidth=1)
            style: dict[str, Any] = {"linestyle": "", "markerfacecolor": "white"} if verdict == TOO_FEW else {}
            axes.plot([part.stated for part in one.bins], [part.observed for part in one.bins], marker="o", **style)
            error = f", error {100 * one.error:.1f} points" if one.bins else ""
            axes.set(
                title=f"{_CALIBRATED[name].capitalize()}:\n{verdict.text}",
                xlabel=f"stated\n{counted(one.forecasts, 'forecast')}{error}",
                ylabel="observed",
            )
            for axis in (axes.xaxis, axes.yaxis):
                axis.set(major_formatter=PercentFormatter(1, 0), major_locator=MaxNLocator(5, steps=[1, 2, 5, 10]))
    return drawn


def maps(recording: Recording) -> Chart:
    check_ins = np.array([(one.lon, one.lat) for one in recording.check_ins])
    meetings = np.array([(meeting["lon"], meeting["lat"]) for meeting in recording.meetings])
    _, index, counts = np.unique(meetings // CITY_DEGREES, axis=0, return_inverse=True, return_counts=True)
    busiest = np.median(meetings[index == counts.argmax()], axis=0)
    with chart("Check-ins (grey) and meetings (red).", panels=2, height_in=3.4) as drawn:
        whole, city = drawn.axes
        _map(whole, "Everywhere", check_ins, meetings)
        near = (points[(np.abs(points - busiest) < CITY_DEGREES).all(axis=1)] for points in (check_ins, meetings))
        _map(city, "Where most meetings are", *near)
    return drawn


def _map(axes: Axes, title: str, check_ins: Floats, meetings: Floats) -> None:
    axes.scatter(check_ins[:, 0], check_ins[:, 1], s=2, color=GREY, alpha=0.4, linewidths=0, rasterized=True)
    axes.scatter(meetings[:, 0], meetings[:, 1], s=9, color=RED, alpha=0.6, linewidths=0, rasterized=True)
    # One spot, or one street, would otherwise make a map with no height or no width.
    box = axes.dataLim
    middle, least = box.get_points().mean(axis=0), max(box.width / 6, box.height / 6, CITY_DEGREES / 10)
    axes.update_datalim([middle - least, middle + least])
    axes.set(title=title, xlabel="longitude", ylabel="latitude")
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(nbins=4)
    axes.set_aspect(1 / max(cos(radians(np.median(meetings[:, 1]))), 0.1), anchor="N")
