"""The sentences that the study's report opens with."""

from typing import Any

from whenwhere.offline.reports.page import Conclusion, Verdict, counted
from whenwhere.offline.study.metrics import SIGNIFICANCE
from whenwhere.offline.study.study import ENOUGH_BINS, PAPER_DAYS

PAPER_PEOPLE, PAPER_FAILING = 142_288, 0.3
_FAR = 0.05
"""A difference in accuracy that matters."""
_LEVEL = 0.005
_YES, _NO = Verdict("yes", "good"), Verdict("no", "bad")
_NOT_REFUTED, _ROUGHLY = Verdict("no sign against it", "good"), Verdict("only roughly", "unsure")


def answers(metrics: dict[str, Any]) -> list[Conclusion]:
    if len(metrics["bins"]) < ENOUGH_BINS:
        return [_too_little(metrics), _predictable(metrics)]
    tells, line, bell = _entropy_tells(metrics), _line_fits(metrics), _bell_fits(metrics)
    advice = _advice(metrics, tells.verdict == _YES, _NO not in (line.verdict, bell.verdict))
    return [_predictable(metrics), tells, line, bell, _published_fits(metrics), advice]


def _too_little(metrics: dict[str, Any]) -> Conclusion:
    return Conclusion(
        "Does entropy tell accuracy?",
        Verdict("too little data", "unsure"),
        f"Only {metrics['people_in_bins']:,} people, in {len(metrics['bins'])} groups of equal entropy, are behind the "
        f"curve, and it takes {ENOUGH_BINS} groups to judge it. Give more people"
        + (", or a lower `--min-active-days`." if metrics["min_active_days"] > 1 else "."),
    )


def _predictable(metrics: dict[str, Any]) -> Conclusion:
    chain, rule = (metrics["mean"][name] for name in ("accuracy", "most_visited_accuracy"))
    beside = "about the same as" if abs(chain - rule) < _LEVEL else "more than" if chain > rule else "less than"
    return Conclusion(
        "How predictable they are",
        None,
        f"A person's last two places predict the next {chain:.1%} of the time, which is {beside} always naming their "
        f"most visited place ({rule:.1%}).",
    )


def _entropy_tells(metrics: dict[str, Any]) -> Conclusion:
    error, without = metrics["fitted"]["mean_absolute_error"], metrics["error_without_entropy"]
    return Conclusion(
        "Does entropy tell accuracy?",
        _YES if error < 0.9 * without else _NO,
        f"From entropy alone, a person's accuracy is estimated to within {100 * error:.1f} points on average. Giving "
        f"everyone the same figure is out by {100 * without:.1f}.",
    )


def _line_fits(metrics: dict[str, Any]) -> Conclusion:
    found, question = metrics["straightness"], "Does a straight line fit?"
    if found["p_of_no_bend"] < SIGNIFICANCE and abs(found["line"] - found["parabola"]) > _FAR:
        text = (
            f"It fits badly, because accuracy follows a bend. At {found['entropy']:.2f} bits the line gives "
            f"{found['line']:.0%}, and a curve through the same people {found['parabola']:.0%}."
        )
        return Conclusion(question, _NO, text)
    share = f"{found['explained']:.0%} of the differences between groups of equal entropy"
    if found["explained"] < 0.5:
        return Conclusion(question, _NO, f"It fits badly: it accounts for only {share}.")
    return Conclusion(
        question, _YES, f"It accounts for {share}, and no clear bend departs {100 * _FAR:.0f} points from it."
    )


def _bell_fits(metrics: dict[str, Any]) -> Conclusion:
    failing, question = metrics["fitted"]["bins_failing_ks"], "Is it a bell curve around the line?"
    text = f"A test rejects that for {failing:.0%} of the groups of equal entropy"
    if round(failing, 2) > PAPER_FAILING:
        return Conclusion(question, _NO, f"{text}, more than the {PAPER_FAILING:.0%} in the paper.")
    text += f", against {SIGNIFICANCE:.0%} by chance and {PAPER_FAILING:.0%} in the paper."
    if metrics["people"] < PAPER_PEOPLE:
        text += " The test finds less among fewer people, so that does not show a better fit than the paper's."
    return Conclusion(question, _NOT_REFUTED if failing <= 2 * SIGNIFICANCE else _ROUGHLY, text)


def _published_fits(metrics: dict[str, Any]) -> Conclusion:
    published, fitted = metrics["published"], metrics["fitted"]
    bias, excess = published["bias"], published["mean_absolute_error"] - fitted["mean_absolute_error"]
    level = "right" if abs(bias) < _LEVEL else f"{100 * abs(bias):.1f} points too {'high' if bias > 0 else 'low'}"
    return Conclusion(
        "Does the paper's line fit?",
        _YES if abs(bias) <= _FAR and excess <= _FAR / 2 else _NO,
        f"Made from call records, it is {level} for these people on average, and out by "
        f"{100 * published['mean_absolute_error']:.1f} points for a typical person.",
    )


def _advice(metrics: dict[str, Any], entropy_tells: bool, curve_fits: bool) -> Conclusion:
    if not entropy_tells:
        steps = ["Go by each person's own `markov_accuracy` in their predictions, not by `expected_accuracy`."]
    else:
        steps = ["`whenwhere fit` makes such a curve from your data, for `expected_accuracy` in predictions."]
        if not curve_fits:
            steps.append("Take that as a rough guide, and prefer `markov_accuracy` for a person with a long history.")
    if (days := metrics["min_active_days"]) < PAPER_DAYS:
        steps.append(
            f"The paper kept only people with {PAPER_DAYS} active days, and this study those with "
            f"{counted(days, 'day')}; a shorter history gives a less certain entropy."
        )
    return Conclusion("What to do", None, " ".join(steps))
