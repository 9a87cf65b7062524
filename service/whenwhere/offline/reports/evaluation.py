"""The report of `whenwhere evaluate`."""

from math import isnan
from pathlib import Path
from typing import Any

from whenwhere.offline.evaluation.evaluate import Recording
from whenwhere.offline.evaluation.scores import TOPS
from whenwhere.offline.reports import evaluation_charts as charts
from whenwhere.offline.reports.evaluation_paper import paper_sections
from whenwhere.offline.reports.evaluation_text import figure, with_interval
from whenwhere.offline.reports.page import Block, Facts, PageTable, write_report

_PLACE_MEASURES = {f"accuracy_at_{top}": f"Accuracy@{top}" for top in TOPS} | {"reciprocal_rank": "MRR"}
_MEASURES = {"log_error": "Time error", **_PLACE_MEASURES, "companion_present": "First companion is present"}


def write_evaluation(out: Path, source: str, recording: Recording, metrics: dict[str, Any]) -> Path:
    summary = (
        f"How well the next meeting is forecast in {source}. Every forecast was made by the service's own "
        "logic from earlier check-ins only, and is scored against that person's next meeting."
    )
    sections = {
        "Summary": _summary(metrics),
        "When": _when(metrics),
        "Where and with whom": _where(metrics),
        "Calibration": _calibration(metrics),
        "Questions about a window, and revisions": _windows(metrics),
        "Data": _data(recording, metrics),
    }
    return write_report(out, "Forecast accuracy", summary, sections | paper_sections(metrics["paper"]), metrics)


def headline(metrics: dict[str, Any]) -> str:
    lines = [f"{metrics['scores']['forecasts']:,} forecasts scored, from {metrics['since']} on"]
    for measure, label in _MEASURES.items():
        scores, rule = metrics["scores"][measure], metrics["leads"][measure]["rule"]
        named = (f"{name} {scores[name].value:.3f}" for name in (*_models(metrics), rule) if name in scores)
        lines.append(f"  {label}: {', '.join(named)}")
    if skill := metrics["skill"].get("within_24h"):
        lines.append(
            f"  Skill within 24 hours: adaptive {skill['adaptive']:.3f}, own share of gaps {skill['rule']:.3f}"
        )
    asked = metrics["windows"]["accuracy_at_1"]
    lines.append(
        f"  Accuracy@1 three hours ahead: {', '.join(f'{name} {one.value:.3f}' for name, one in asked.items())}"
    )
    if metrics["weights"]["may_have_seen_scored"]:
        lines.append(_weights(metrics))
    return "\n".join(lines)


def _models(metrics: dict[str, Any]) -> list[str]:
    """The chosen one first."""
    return sorted(("adaptive", "paper"), key=lambda name: name != metrics["model"])


def _weights(metrics: dict[str, Any]) -> str:
    weights = metrics["weights"]
    fitted = f"The weights ({weights['version']}) were fitted on data up to {weights['fitted_until']}"
    if not weights["may_have_seen_scored"]:
        return f"{fitted}, so they have seen none of the scored outcomes."
    return (
        f"{fitted}, after the scored period begins. If that was this data, the figures for adaptive flatter "
        f"it; for a fair test, use weights from `whenwhere fit --until {metrics['since']}`."
    )


def _summary(metrics: dict[str, Any]) -> list[Block]:
    scores, model = metrics["scores"], metrics["model"]
    facts = {
        "time error, mean |ln(forecast ÷ actual)|": figure(scores["log_error"][model].value),
        "were at the first place": f"{scores['accuracy_at_1'][model].value:.1%}",
        "were among the first five": f"{scores['accuracy_at_5'][model].value:.1%}",
    }
    if model == "adaptive":
        facts["of gaps fell between p10 and p90"] = f"{scores['interval_coverage'].value:.1%}"
        facts["included the first companion"] = f"{scores['companion_present'][model].value:.1%}"
    rows = []
    for measure, label in _MEASURES.items():
        rule, lead = metrics["leads"][measure]["rule"], metrics["leads"][measure]["lead"]
        values = (scores[measure].get(name) for name in (*_models(metrics), rule))
        finding = "better" if lead.low > 0 else "worse" if lead.high < 0 else "too close to tell"
        cells = [figure(one.value) if one else "–" for one in values]
        rows.append([label, rule, *cells, with_interval(lead, "+.3f"), finding])
    return [
        Facts(facts),
        f"These figures are for the {model} model. From {metrics['since']} on it made "
        f"{metrics['forecasts']:,} forecasts. {metrics['without_next_meeting']:,} had no next meeting to be "
        f"scored against, which leaves {scores['forecasts']:,}, for {scores['people']:,} people.",
        _weights(metrics),
        PageTable(
            ["Measure", "Best naive rule", *_models(metrics), "Rule", "Lead over the rule", f"{model} is"],
            rows,
            "Brackets, here and below, hold 95% intervals from resampling people.",
            text_columns=2,
        ),
    ]


def _by_history(metrics: dict[str, Any], measure: str, caption: str, folded: bool = False) -> PageTable:
    groups = {"All": metrics["scores"]} | metrics["by_history"]
    rows = [
        [name, *(with_interval(group[measure][name]) for group in groups.values())]
        for name in metrics["scores"][measure]
    ]
    rows.append(["forecasts", *(f"{group['forecasts']:,}" for group in groups.values())])
    return PageTable(["Meetings so far", *groups], rows, caption, marked=[0], folded=folded)


def _when(metrics: dict[str, Any]) -> list[Block]:
    return [
        "The time error is the mean of |ln(forecast ÷ actual gap)|: 0.69 is being out by a factor of two, "
        "and lower is better. Until a person has a gap of their own, the rules give the population's "
        "median.",
        charts.time_by_history(metrics),
        _by_history(metrics, "log_error", "Time error by length of history."),
    ]


def _where(metrics: dict[str, Any]) -> list[Block]:
    scores = metrics["scores"]
    rows = [
        [name, *(with_interval(scores[measure][name]) for measure in _PLACE_MEASURES)]
        for name in scores["accuracy_at_1"]
    ]
    return [
        "Accuracy@N is the share of next meetings that were at one of the first N places, and MRR the mean "
        f"of 1 ÷ that place's rank, counted down to {metrics['top_places']}. The privacy rule hides a "
        "place new to a person until enough people have been there.",
        PageTable(["", *_PLACE_MEASURES.values()], rows, marked=[0]),
        charts.places_by_history(metrics),
        *(
            _by_history(metrics, measure, f"{label} by length of history", folded=True)
            for measure, label in _PLACE_MEASURES.items()
        ),
        _by_history(metrics, "companion_present", "How often the first companion came to the next meeting."),
    ]


def _calibration(metrics: dict[str, Any]) -> list[Block]:
    return [
        "Forecasts are sorted by their stated probability into ten equal groups; the error is the groups' "
        "mean distance from the diagonal. A chance of meeting within some time is judged once that time "
        "has passed, and a person who never met again then counts as a miss.",
        charts.calibration(metrics["calibration"]),
    ]


def _windows(metrics: dict[str, Any]) -> list[Block]:
    windows, revisions = metrics["windows"], metrics["revisions"]
    counts = ", ".join(f"{count:,} {cause}" for cause, count in revisions["counts"].items())
    came_true = revisions["due_came_true"].value
    return [
        f"Three hours before each of {windows['meetings']:,} meetings, the service was asked where that pair would be "
        "if they met in the hour around it. The chances are those for windows of an hour to a week, up to four days "
        "ahead, asked at random moments.",
        PageTable(
            ["", "Accuracy@1"],
            [[name, with_interval(one)] for name, one in windows["accuracy_at_1"].items()],
            marked=[0],
        ),
        charts.calibration(windows["calibration"]),
        f"Predictions were revised {revisions['a_prediction']:.2f} times each: {counts}."
        + ("" if isnan(came_true) else f" A meeting followed within four hours of {came_true:.0%} of the due ones."),
    ]


def _data(recording: Recording, metrics: dict[str, Any]) -> list[Block]:
    data = metrics["data"]
    counts = {name.replace("_", "-"): data[name] for name in ("check_ins", "people", "meetings", "memberships")}
    counts["failed fits of the paper model"] = metrics["failed_paper_fits"]
    return [
        Facts({label: f"{count:,}" for label, count in counts.items()}),
        f"The check-ins run from {data['start']} to {data['end']}. The maps show where people were, so share "
        "this page as you would the data.",
        charts.maps(recording),
    ]
