"""What the figures of an evaluation show: who leads, and which probabilities hold."""

from math import isnan, pi, sqrt
from typing import Any, NamedTuple

import numpy as np

from whenwhere.offline.evaluation.measures import Calibration, Estimate
from whenwhere.offline.evaluation.windows import PLACE_RULE
from whenwhere.offline.reports.page import Verdict

ENOUGH_FORECASTS, ENOUGH_PEOPLE = 200, 20
TOLERANCE = 0.05
"""How far stated and observed probabilities may lie apart on average. One group of forecasts may be twice as far."""
RANGE_HOLDS = 0.8
SKILL_RULE = "own share of gaps"
_LEAST_LEAD = 0.001
"""A smaller one does not show in the figures."""

BETTER, WORSE = Verdict("better than the rule", "good"), Verdict("worse than the rule", "bad")
CLOSE, TOO_FEW = Verdict("too close to tell", "unsure"), Verdict("too little data", "unsure")
HOLDS, OFF = Verdict("can be trusted", "good"), Verdict("cannot be trusted", "bad")

SPANS = {"within_1h": "within an hour", "within_24h": "within a day", "within_7d": "within a week"}
_PROBABILITIES = {name: f"the chance of a meeting {span}" for name, span in SPANS.items()} | {
    "first_place": "the first place's probability",
    "first_companion": "the first friend's probability",
    "anyone": "the chance of meeting anyone",
    "one_friend": "the chance of meeting one friend",
}
_RANGE = "the 80% range of times"


class Contest(NamedTuple):
    """The forecast beside the best simple rule, by one measure."""

    rule: str
    by_model: float
    by_rule: float
    lead: Estimate
    verdict: Verdict


class Check(NamedTuple):
    """One kind of probability, with its worst miss."""

    verdict: Verdict
    stated: float
    observed: float


def is_thin(scores: dict[str, Any]) -> bool:
    return bool(scores["forecasts"] < ENOUGH_FORECASTS or scores["people"] < ENOUGH_PEOPLE)


def contests(metrics: dict[str, Any]) -> dict[str, Contest]:
    """By measure, for all that the chosen model forecasts. Windows are always answered by `adaptive`."""
    model, scores, windows = metrics["model"], metrics["scores"], metrics["windows"]

    def contest(rule: str, by_model: float, by_rule: float, lead: Estimate) -> Contest:
        if is_thin(scores) or isnan(lead.low):
            return Contest(rule, by_model, by_rule, lead, TOO_FEW)
        is_clear = (lead.low > 0 or lead.high < 0) and abs(lead.value) >= _LEAST_LEAD
        return Contest(rule, by_model, by_rule, lead, CLOSE if not is_clear else BETTER if lead.value > 0 else WORSE)

    found = {
        measure: contest(best["rule"], scores[measure][model].value, scores[measure][best["rule"]].value, best["lead"])
        for measure, best in metrics["leads"].items()
        if model in scores[measure]
    }
    for span, skill in metrics["skill"].items() if model == "adaptive" else ():
        found[span] = contest(SKILL_RULE, skill["adaptive"], skill["rule"], skill["lead"])
    if windows["meetings"]:
        asked = windows["accuracy_at_1"]
        found["asked"] = contest(PLACE_RULE, asked["adaptive"].value, asked[PLACE_RULE].value, windows["lead"])
    return found


def checks(calibrations: dict[str, Calibration], scores: dict[str, Any], with_range: bool = True) -> dict[str, Check]:
    """By what they are called. `scores` are those of the same people."""
    found = {_PROBABILITIES[name]: check_calibration(one) for name, one in calibrations.items()}
    if with_range:
        found[_RANGE] = _check_range(scores["interval_coverage"])
    return {name: one._replace(verdict=TOO_FEW) if is_thin(scores) else one for name, one in found.items()}


def check_calibration(found: Calibration) -> Check:
    """A miss counts against the probabilities only if it is too large, and more than chance would give."""
    if found.forecasts < ENOUGH_FORECASTS:
        return Check(TOO_FEW, np.nan, np.nan)
    stated, observed = np.array(found.bins).T
    # Friends meet together, so two forecasts often share one outcome.
    noise = np.sqrt(2 * stated * (1 - stated) * len(stated) / found.forecasts)
    misses = np.abs(stated - observed)
    # Each miss by chance is half-normal; this is the mean of their average, and two deviations.
    by_chance = sqrt(2 / pi) * noise.mean() + 2 * sqrt(1 - 2 / pi) * np.linalg.norm(noise) / len(noise)
    is_off = found.error > max(TOLERANCE, by_chance) or (misses > np.maximum(2 * TOLERANCE, 3 * noise)).any()
    is_near = found.error <= TOLERANCE and misses.max() <= 2 * TOLERANCE
    return Check(OFF if is_off else HOLDS if is_near else TOO_FEW, *found.bins[misses.argmax()])


def _check_range(held: Estimate) -> Check:
    is_near, is_clear = abs(held.value - RANGE_HOLDS) <= TOLERANCE, held.high < RANGE_HOLDS or held.low > RANGE_HOLDS
    return Check(HOLDS if is_near else OFF if is_clear else TOO_FEW, RANGE_HOLDS, held.value)
