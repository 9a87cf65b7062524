"""The report of `whenwhere evaluate`."""

from math import isnan
from typing import Any

from whenwhere.offline.evaluation.evaluate import Recording
from whenwhere.offline.evaluation.scores import TOPS
from whenwhere.offline.reports import evaluation_charts as charts
from whenwhere.offline.reports.evaluation_answers import answers
from whenwhere.offline.reports.evaluation_paper import paper_sections
from whenwhere.offline.reports.evaluation_text import MEASURES, TERMS, figure, plain_figure, with_interval
from whenwhere.offline.reports.evaluation_verdicts import TOLERANCE, checks, contests, is_thin
from whenwhere.offline.reports.page import Block, Fact, Facts, PageTable, Report, Terms, Verdict, counted

_PLACE_MEASURES = (*(f"accuracy_at_{top}" for top in TOPS), "reciprocal_rank")
_HEADLINES = {
    "log_error": "is the factor by which the wait is typically out",
    "accuracy_at_1": "of next meetings were at the first place listed",
    "accuracy_at_5": "were at one of the first five",
    "companion_present": "included the first friend listed",
}


def evaluation_report(recording: Recording, metrics: dict[str, Any]) -> Report:
    sections: dict[str, list[Block]] = {
        "Headline figures": _headlines(metrics),
        "Terms": [Terms(TERMS)],
        "Against the simple rules": _against_rules(metrics),
        "When": _when(metrics),
        "Where and with whom": _where(metrics),
        "The probabilities": _probabilities(metrics),
        "Windows of time, and revisions": _windows(metrics),
        "Data": _data(recording, metrics),
    }
    return Report("Forecast accuracy", _summary(metrics), answers(metrics), sections | paper_sections(metrics["paper"]))


def figures(metrics: dict[str, Any]) -> list[str]:
    """For a terminal."""
    return [
        f"{MEASURES[measure].label}: {one.by_model:.3f}; {one.rule} {one.by_rule:.3f}"
        for measure, one in contests(metrics).items()
    ]


def _summary(metrics: dict[str, Any]) -> str:
    scores, weights = metrics["scores"], metrics["weights"]
    return (
        f"How well the {metrics['model']} model foresaw each person's next meeting with friends, beside the best "
        f"simple rule: {counted(scores['forecasts'], 'forecast')} for {counted(scores['people'], 'person')}, from "
        f"{metrics['since'][:10]} to {metrics['data']['end'][:10]}."
    ) + ("" if weights["may_have_seen_scored"] else " Each was made from earlier check-ins only.")


def _headlines(metrics: dict[str, Any]) -> list[Block]:
    found, scores = contests(metrics), metrics["scores"]
    facts = [
        Fact(plain_figure(name, one.by_model), label, f"simple rule: {plain_figure(name, one.by_rule)}")
        for name, label in _HEADLINES.items()
        if (one := found.get(name))
    ]
    if metrics["model"] == "adaptive":
        held = f"{scores['interval_coverage'].value:.1%}"
        facts.insert(1, Fact(held, "of meetings began within the forecast's range of times", "it should be 80%"))
    warning = ["There is too little data for these figures to be relied on."] if is_thin(scores) else []
    return [*warning, Facts(facts)]


def _against_rules(metrics: dict[str, Any]) -> list[Block]:
    found, weights = contests(metrics), metrics["weights"]
    rows = [
        (
            measure.label,
            one.verdict,
            one.rule,
            figure(one.by_model),
            figure(one.by_rule),
            with_interval(one.lead, "+.3f"),
        )
        for name, measure in MEASURES.items()
        if (one := found.get(name))
    ]
    return [
        PageTable(["Measure", "Verdict", "Best simple rule", "Model", "Rule", "Lead"], rows, text_columns=3),
        f"The check-ins were replayed through the service's own logic. From {metrics['since']} on it made "
        f"{metrics['forecasts']:,} forecasts, of which {metrics['without_next_meeting']:,} had no next meeting to be "
        f"scored against. It started from {'the shipped weights' if weights['shipped'] else 'weights'} of version "
        f"{weights['version']}, fitted to data up to {weights['fitted_until']}.",
    ]


def _groups(metrics: dict[str, Any]) -> dict[str, dict[str, Any]]:
    everyone = metrics["scores"] | {"calibration": metrics["calibration"]}
    return {"everyone": everyone} | {f"{name} meetings so far": own for name, own in metrics["by_history"].items()}


def _by_history(metrics: dict[str, Any], measure: str) -> PageTable:
    groups = _groups(metrics)
    rows = [
        [name, *(with_interval(group[measure][name]) for group in groups.values())]
        for name in metrics["scores"][measure]
    ]
    rows += [[count, *(f"{group[count]:,}" for group in groups.values())] for count in ("forecasts", "people")]
    caption = f"{MEASURES[measure].label}: every model and rule, by meetings so far"
    return PageTable(["", *groups], rows, caption, marked=[0], folded=True)


def _when(metrics: dict[str, Any]) -> list[Block]:
    return [
        "Only gaps that ended have a time error, which favours short forecasts near the end of the data; skill counts "
        "the others too. Until a person has a gap of their own, the rules give the population's median.",
        charts.time_by_history(metrics),
        _by_history(metrics, "log_error"),
    ]


def _where(metrics: dict[str, Any]) -> list[Block]:
    scores = metrics["scores"]
    rows = [
        [name, *(with_interval(scores[measure][name]) for measure in _PLACE_MEASURES)]
        for name in scores["accuracy_at_1"]
    ]
    header = ["", *(MEASURES[measure].label for measure in _PLACE_MEASURES)]
    return [
        PageTable(header, rows, f"Each lists up to {counted(metrics['top_places'], 'place')}.", marked=[0]),
        charts.places_by_history(metrics),
        *(_by_history(metrics, measure) for measure in (*_PLACE_MEASURES, "companion_present")),
    ]


def _probabilities(metrics: dict[str, Any]) -> list[Block]:
    groups = _groups(metrics)
    checked = [checks(group["calibration"], group) for group in groups.values()]
    rows: list[list[str | Verdict]] = [
        [name.capitalize(), *(own[name].verdict for own in checked)] for name in checked[0]
    ]
    points = 100 * TOLERANCE
    return [
        "Of all that is given a chance of 30%, three in ten should happen. To check that for the adaptive model, its "
        "forecasts are sorted by stated chance into ten equal groups, and the error is the groups' mean distance "
        f"between stated and observed. Up to {points:.0f} points can be trusted. More than that, or over "
        f"{2 * points:.0f} in one group, cannot, unless there is so little data that it may be chance.",
        "A chance of meeting within some time is judged once that time has passed, and a person who never met again "
        "then counts as a miss.",
        PageTable(["", *groups], rows, text_columns=len(groups) + 1),
        charts.calibration(metrics["calibration"], metrics["scores"]),
    ]


def _windows(metrics: dict[str, Any]) -> list[Block]:
    windows, revisions = metrics["windows"], metrics["revisions"]
    counts, came_true = revisions["counts"], revisions["due_came_true"]
    followed = f" The share of those last that came true within four hours was {with_interval(came_true, '.0%')}."
    return [
        "The service can be asked about any window of time. Three hours before each of "
        f"{counted(windows['meetings'], 'meeting')}, it was asked where that pair would be if they met in the hour "
        "around it. At random moments it was asked for the chance of a meeting in windows of an hour to a week, up to "
        "four days ahead.",
        charts.calibration(windows["calibration"], metrics["scores"]),
        f"Over the whole period, a forecast was revised {counted(counts['friends'], 'time')} for a lost friend, "
        f"{counts['moved']:,} because its person had travelled, and {counts['due']:,} because a routine was due."
        + ("" if isnan(came_true.value) else followed),
    ]


def _data(recording: Recording, metrics: dict[str, Any]) -> list[Block]:
    data = metrics["data"]
    counts = {name.replace("_", "-"): data[name] for name in ("check_ins", "people", "meetings")}
    counts["times that a person was in a meeting"] = data["memberships"]
    counts["failed fits of the paper model"] = metrics["failed_paper_fits"]
    return [
        Facts([Fact(f"{count:,}", label) for label, count in counts.items()]),
        f"The check-ins run from {data['start']} to {data['end']}. The maps show where people were, so share "
        "this page as you would the data.",
        charts.maps(recording),
    ]
