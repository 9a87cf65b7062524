"""The words and numbers of the evaluation report."""

from math import exp, isnan
from typing import NamedTuple

from whenwhere.offline.evaluation.measures import Estimate
from whenwhere.offline.reports.evaluation_verdicts import SKILL_RULE, SPANS


class Measure(NamedTuple):
    label: str
    plainly: str
    """What it is good at, for a reader who has not met the label."""


MEASURES = {
    "log_error": Measure("Time error", "the time"),
    **{name: Measure(f"Skill {span}", f"the chance of a meeting {span}") for name, span in SPANS.items()},
    "accuracy_at_1": Measure("Accuracy@1", "the first place"),
    "accuracy_at_5": Measure("Accuracy@5", "the first five places"),
    "accuracy_at_20": Measure("Accuracy@20", "the first twenty places"),
    "reciprocal_rank": Measure("MRR", "the order of the places"),
    "companion_present": Measure("First companion is present", "the first companion"),
    "asked": Measure("Accuracy@1, asked ahead", "the place of a given meeting"),
}
RULES = {
    "last gap": "the person's last wait",
    "own mean gap": "the person's mean wait",
    "own median gap": "the person's median wait",
    "population median": "everyone's median wait",
    SKILL_RULE: "the share of the person's waits that were so short",
    "most frequent check-in place": "the person's most frequent check-in place",
    "most frequent meeting place": "the person's most frequent meeting place",
    "most frequent companion": "the person's most frequent companion",
}
TERMS = {
    "Forecast": "Made each time that a person meets friends: when, where and with whom they will next meet.",
    "Gap": "The wait from one of a person's meetings to their next.",
    "adaptive, paper": "The service's default model, and the published one that it is compared with.",
    "Simple rule": "A one-line guess from earlier data, such as the person's median gap. Each measure is set beside "
    "the rule that does best by it here.",
    "Time error": "The mean of |ln(forecast gap ÷ actual gap)|. At 0.69 a forecast is typically out by a factor of "
    "two, "
    "and at 1.39 by four. Lower is better; in every other measure, higher is.",
    "80% range": "From a forecast's p10 to its p90. It should hold four gaps in five.",
    "Skill": "How much of the squared error of a stated chance is saved, against giving everyone the same, true rate. "
    "1 is perfect and 0 is no help.",
    "Accuracy@N": "The share of next meetings that were at one of the first N places listed.",
    "MRR": "Mean reciprocal rank: 1 if the right place is first, ½ if it is second, and 0 if it is not listed.",
    "Privacy rule": "The models list a place that is new to a person only once enough people have been there. The "
    "simple rules are not bound by it.",
    "Lead": "How much better the model is than the rule, on the same forecasts.",
    "[Brackets], error bars": "The 95% interval, from resampling people. A lead counts only if all of it is on one "
    "side of zero.",
}


def figure(value: float, spec: str = ".3f") -> str:
    return "–" if isnan(value) else format(value, spec).replace("-", "−")


def plain_figure(measure: str, value: float) -> str:
    """
    >>> plain_figure("log_error", 0.693), plain_figure("accuracy_at_1", 0.25), plain_figure("within_1h", -0.01)
    ('2.00', '25.0%', '−0.010')
    """
    if measure == "log_error":
        return f"{exp(value):.2f}"
    return figure(value, ".3f" if measure in (*SPANS, "reciprocal_rank") else ".1%")


def with_interval(estimate: Estimate, spec: str = ".3f") -> str:
    """
    >>> with_interval(Estimate(0.5, -0.25, 1.0), ".2f").split(), with_interval(Estimate(0.5)), with_interval(Estimate())
    (['0.50', '[−0.25,', '1.00]'], '0.500 [too few people]', '–')
    """
    value, low, high = (figure(one, spec) for one in (estimate.value, estimate.low, estimate.high))
    interval = "too few people" if isnan(estimate.low) else f"{low},\N{NO-BREAK SPACE}{high}"
    return value if isnan(estimate.value) else f"{value} [{interval}]"
