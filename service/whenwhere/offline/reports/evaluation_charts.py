"""The figures that compare the models with the naive rules, and the map."""

from collections.abc import Sequence
from math import cos, radians
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from whenwhere.common.arrays import Floats
from whenwhere.offline.evaluation.evaluate import Recording
from whenwhere.offline.evaluation.measures import Estimate
from whenwhere.offline.evaluation.scores import TOPS
from whenwhere.offline.reports.charts import BLUE, GREY, RED, Chart, chart

CITY_DEGREES = 0.1


def error_bars(axes: Axes, xs: Sequence[float], estimates: Sequence[Estimate], **style: Any) -> None:
    axes.plot(xs, [one.value for one in estimates], marker="o", **style)
    lows, highs = [one.low for one in estimates], [one.high for one in estimates]
    axes.vlines(xs, lows, highs, color=style["color"], linewidth=1.2, alpha=0.6)


def _by_history(axes: Axes, metrics: dict[str, Any], measure: str) -> None:
    groups = metrics["by_history"]
    names = {"adaptive": BLUE, "paper": RED, metrics["leads"][measure]["rule"]: GREY}
    for i, (name, colour) in enumerate(names.items()):
        xs = [x + 0.08 * (i - 1) for x in range(len(groups))]
        error_bars(axes, xs, [group[measure][name] for group in groups.values()], color=colour, label=name)
    _label_histories(axes, metrics)


def _label_histories(axes: Axes, metrics: dict[str, Any]) -> None:
    groups = list(metrics["by_history"])
    axes.set_xticks(range(len(groups)), groups)
    axes.set(xlabel="meetings so far", xlim=(-0.5, len(groups) - 0.5))


def time_by_history(metrics: dict[str, Any]) -> Chart:
    with chart("Both models and the best naive rule. An ideal interval holds 80% of gaps.", columns=2) as drawn:
        errors, coverage = drawn.axes
        _by_history(errors, metrics, "log_error")
        errors.set(title="Time error", ylabel="mean |ln(forecast ÷ actual gap)|")
        errors.legend()
        covered = [group["interval_coverage"] for group in metrics["by_history"].values()]
        coverage.axhline(0.8, color=GREY, linestyle="--", linewidth=1)
        error_bars(coverage, range(len(covered)), covered, color=BLUE)
        _label_histories(coverage, metrics)
        coverage.set(title="Gaps between p10 and p90", ylim=(min(0.6, coverage.get_ylim()[0]), 1.01))
        coverage.yaxis.set_major_formatter(PercentFormatter(1, 0))
    return drawn


def places_by_history(metrics: dict[str, Any]) -> Chart:
    with chart("Both models and the best naive rule.", columns=len(TOPS), height_in=3.3) as drawn:
        for axes, top in zip(drawn.axes, TOPS, strict=True):
            _by_history(axes, metrics, f"accuracy_at_{top}")
            axes.set(title=f"Accuracy@{top}", ylim=(0, 1))
            axes.yaxis.set_major_formatter(PercentFormatter(1, 0))
            axes.legend(loc="upper left", fontsize=8)
    return drawn


def calibration(found: dict[str, Any]) -> Chart:
    with chart("Points above the diagonal happened more often than stated.", len(found), height_in=2.8) as drawn:
        for axes, (name, one) in zip(drawn.axes, found.items(), strict=True):
            top = min(1.0, 1.1 * np.max(one.bins, initial=0.05)) if one.bins else 1.0
            axes.plot([0, top], [0, top], color=GREY, linestyle="--", linewidth=1)
            axes.plot([part.stated for part in one.bins], [part.observed for part in one.bins], "o-", color=BLUE)
            note = f"error {one.error:.3f}" if one.bins else "too few to judge"
            axes.text(0.05, 0.95, f"{note}\n{one.forecasts:,} forecasts", va="top", transform=axes.transAxes)
            axes.set(title=name.replace("_", " ").capitalize(), xlabel="stated", aspect="equal")
        drawn.axes[0].set_ylabel("observed")
    return drawn


def maps(recording: Recording) -> Chart:
    check_ins = np.array([(one.lon, one.lat) for one in recording.check_ins])
    meetings = np.array([(meeting["lon"], meeting["lat"]) for meeting in recording.meetings])
    _, index, counts = np.unique(meetings // CITY_DEGREES, axis=0, return_inverse=True, return_counts=True)
    busiest = np.median(meetings[index == counts.argmax()], axis=0)
    with chart("Check-ins (grey) and meetings (red).", columns=2, height_in=4.2) as drawn:
        whole, city = drawn.axes
        _map(whole, "Everywhere", check_ins, meetings)
        near = (points[(np.abs(points - busiest) < CITY_DEGREES).all(axis=1)] for points in (check_ins, meetings))
        _map(city, "Where most meetings are", *near)
    return drawn


def _map(axes: Axes, title: str, check_ins: Floats, meetings: Floats) -> None:
    axes.scatter(check_ins[:, 0], check_ins[:, 1], s=2, color=GREY, alpha=0.4, linewidths=0, rasterized=True)
    axes.scatter(meetings[:, 0], meetings[:, 1], s=9, color=RED, alpha=0.6, linewidths=0, rasterized=True)
    axes.set(title=title, xlabel="longitude", ylabel="latitude")
    axes.ticklabel_format(useOffset=False)
    axes.locator_params(nbins=6)
    axes.set_aspect(1 / max(cos(radians(np.median(meetings[:, 1]))), 0.1), anchor="N")
