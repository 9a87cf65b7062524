"""Every model and rule, side by side on the same forecasts."""

from collections import Counter
from math import inf
from typing import Any

import numpy as np

from whenwhere.common.arrays import Floats
from whenwhere.messages.outputs import HORIZONS_S
from whenwhere.offline.evaluation.measures import Calibration, Estimate, calibration, mean_over_people
from whenwhere.offline.evaluation.recorder import COMPANION_RULE, OPEN_PAPER, Scored
from whenwhere.offline.evaluation.rules import GAP_RULES, PLACE_RULES

HISTORIES = {"1–5": (1, 5), "6–20": (6, 20), "21–50": (21, 50), "over 50": (51, inf)}
"""By the number of meetings that a person has had, the present one included."""
TIME_FORECASTERS = ("adaptive", "paper", *GAP_RULES)
PLACE_FORECASTERS = ("adaptive", "paper", OPEN_PAPER, *PLACE_RULES)
COMPANION_FORECASTERS = ("adaptive", COMPANION_RULE)
TOPS = (1, 5, 20)
_RULE_GAPS = 5
"""The rule for skill adds so many gaps' worth of the true rate."""


def scores(trials: list[Scored]) -> dict[str, Any]:
    """Of trials that have a next meeting."""
    people = [trial.user_id for trial in trials]
    measured = {
        measure: {name: mean_over_people(one, people) for name, one in values.items()}
        for measure, values in _values(trials).items()
    }
    covered = mean_over_people([_is_covered(trial) for trial in trials], people)
    return {"forecasts": len(trials), "people": len(set(people)), "interval_coverage": covered} | measured


def scores_by_history(trials: list[Scored], end_s: float) -> dict[str, dict[str, Any]]:
    found = {}
    for name, (low, high) in HISTORIES.items():
        group = [trial for trial in trials if low <= trial.seq <= high]
        if scored := [trial for trial in group if trial.next]:
            found[name] = scores(scored) | {"calibration": calibrations(group, end_s)}
    return found


def leads(trials: list[Scored], model: str) -> dict[str, dict[str, Any]]:
    """For each measure, the best naive rule and how much better the model is on the same forecasts."""
    people, found = [trial.user_id for trial in trials], {}
    for measure, values in _values(trials).items():
        sign = -1 if measure == "log_error" else 1
        rules = [name for name in values if name in (*GAP_RULES, *PLACE_RULES, COMPANION_RULE)]
        _, best = max((sign * values[name].mean(), name) for name in rules)
        lead: Estimate = (
            mean_over_people(sign * (values[model] - values[best]), people) if model in values else Estimate()
        )
        found[measure] = {"rule": best, "lead": lead}
    return found


def calibrations(trials: list[Scored], end_s: float) -> dict[str, Calibration]:
    """`within` is judged once its horizon has passed, and then no next meeting is a miss."""
    found = {}
    for i, (name, horizon_s) in enumerate(HORIZONS_S.items()):
        due = [trial for trial in trials if trial.at + horizon_s <= end_s]
        stated = [trial.when.within[i] for trial in due if trial.when.within]
        found[f"within_{name}"] = calibration(stated, [trial.gap_h * 3600 <= horizon_s for trial in due])
    scored = [trial for trial in trials if trial.next]
    stated, hits = [one.first_probability for one in scored], [one.ranks["adaptive"] == 1 for one in scored]
    came = [one.companions["adaptive"] in one.next.company for one in scored if one.next]
    first_companion = calibration([one.companion_probability for one in scored], came)
    return found | {"first_place": calibration(stated, hits), "first_companion": first_companion}


def skills(trials: list[Scored], every: list[Scored], end_s: float) -> dict[str, dict[str, Any]]:
    """1 − Brier score ÷ that of the constant true rate. The rule is the share of a person's gaps that were so short."""
    found = {}
    for i, (name, horizon_s) in enumerate(HORIZONS_S.items()):
        due = [trial for trial in trials if trial.at + horizon_s <= end_s and trial.when.within]
        happened = np.array([trial.gap_h * 3600 <= horizon_s for trial in due])
        if happened.any() and not happened.all():
            so_far = _short_gaps_so_far(every, horizon_s)
            short, total = np.array([so_far[trial.user_id, trial.seq] for trial in due]).T
            by_rule = (short + _RULE_GAPS * happened.mean()) / (total + _RULE_GAPS)
            by_model = np.array([trial.when.within for trial in due])[:, i]
            model, rule = (1 - (stated - happened) ** 2 / happened.var() for stated in (by_model, by_rule))
            lead = mean_over_people(model - rule, [trial.user_id for trial in due])
            found[f"within_{name}"] = {"adaptive": float(model.mean()), "rule": float(rule.mean()), "lead": lead}
    return found


def _short_gaps_so_far(trials: list[Scored], horizon_s: float) -> dict[tuple[str, int], tuple[int, int]]:
    """By person and `seq`: how many of their earlier gaps ended within the horizon, and how many they had."""
    short, gaps, so_far = Counter[str](), Counter[str](), {}
    for trial in trials:
        so_far[trial.user_id, trial.seq] = short[trial.user_id], gaps[trial.user_id]
        gaps[trial.user_id] += 1
        short[trial.user_id] += trial.gap_h * 3600 <= horizon_s
    return so_far


def _values(trials: list[Scored]) -> dict[str, dict[str, Floats]]:
    """By measure and forecaster, the score of each trial."""
    ranks = {name: np.array([trial.ranks[name] for trial in trials]) for name in PLACE_FORECASTERS}
    return {
        "log_error": {
            name: np.abs(np.log([trial.gaps_h[name] / trial.gap_h for trial in trials])) for name in TIME_FORECASTERS
        },
        **{f"accuracy_at_{top}": {name: 1.0 * (one <= top) for name, one in ranks.items()} for top in TOPS},
        "reciprocal_rank": {name: 1 / one for name, one in ranks.items()},
        "companion_present": {
            name: np.array([one.companions[name] in one.next.company for one in trials if one.next], float)
            for name in COMPANION_FORECASTERS
        },
    }


def _is_covered(trial: Scored) -> bool:
    _, p10, p90, _ = trial.when
    return p10 is not None and p90 is not None and p10 <= trial.at + trial.gap_h * 3600 <= p90
