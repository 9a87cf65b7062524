"""The sentences that the evaluation report opens with."""

from collections.abc import Mapping
from typing import Any

from whenwhere.offline.reports.evaluation_text import MEASURES, RULES, plain_figure
from whenwhere.offline.reports.evaluation_verdicts import (
    BETTER,
    CLOSE,
    ENOUGH_FORECASTS,
    ENOUGH_PEOPLE,
    HOLDS,
    OFF,
    SPANS,
    TOLERANCE,
    TOO_FEW,
    WORSE,
    Check,
    Contest,
    checks,
    contests,
    is_thin,
)
from whenwhere.offline.reports.page import Conclusion, Verdict, counted, listed

# Each question's first measure answers it, and the others are named where they disagree.
_QUESTIONS = {
    "When": (
        ("log_error", *SPANS),
        "The forecast wait for the next meeting is typically out by a factor of {by_model}, and {rule} by {by_rule}.",
    ),
    "Where": (
        ("accuracy_at_1", "accuracy_at_5", "accuracy_at_20", "reciprocal_rank"),
        "The first place listed is right {by_model} of the time, and {rule} {by_rule}.",
    ),
    "With whom": (
        ("companion_present",),
        "The first friend listed is there {by_model} of the time, and {rule} {by_rule}.",
    ),
    "Where, given who and when": (
        ("asked",),
        "Asked three hours ahead, the first place is right {by_model} of the time, and {rule} {by_rule}.",
    ),
}
_PARTLY_WORSE, _PARTLY_OFF = Verdict("partly worse than the rule", "bad"), Verdict("not all can be trusted", "bad")
_OFF_FOR_SOME, _PARTLY_CHECKED = Verdict("not for everyone", "bad"), Verdict("only partly checked", "unsure")
_ASKED = " (asked about a window of time)"


def answers(metrics: dict[str, Any]) -> list[Conclusion]:
    fairness = _fairness(metrics)
    if is_thin(metrics["scores"]):
        return [_too_little(metrics), *fairness]
    found = contests(metrics)
    rest = [_question(question, found) for question, (measures, _) in _QUESTIONS.items() if measures[0] in found]
    if metrics["model"] == "adaptive":
        groups = {name: checks(scores["calibration"], scores) for name, scores in metrics["by_history"].items()}
        trust = _probabilities(_all_checks(metrics), any(_having(OFF, group) for group in groups.values()))
        rest += [trust, _for_whom(groups), _advice(metrics, found, trust.verdict)]
    else:
        none = Conclusion("The probabilities", None, "The paper model states none, and names no companions.")
        rest += [none, _advice(metrics, found, None)]
    return fairness + rest if fairness and fairness[0].verdict else rest + fairness


def _too_little(metrics: dict[str, Any]) -> Conclusion:
    scores = metrics["scores"]
    return Conclusion(
        "Are the forecasts any good?",
        TOO_FEW,
        f"Only {counted(scores['forecasts'], 'forecast')} for {counted(scores['people'], 'person')} could be "
        f"scored, and it takes {ENOUGH_FORECASTS} for {ENOUGH_PEOPLE} people to tell a forecast from a simple rule, or "
        "to check a probability. The figures in this report may be far out, so decide nothing by them. Give a longer "
        "period or more people, or score more of this one with an earlier `--since`.",
    )


def _question(question: str, found: dict[str, Contest]) -> Conclusion:
    (first, *others), sentence = _QUESTIONS[question]
    main, rest = found[first], {measure: found[measure] for measure in others if measure in found}
    by_model, by_rule = (plain_figure(first, value) for value in (main.by_model, main.by_rule))
    text = sentence.format(by_model=by_model, by_rule=by_rule, rule=f"the simple rule ({RULES[main.rule]})")
    if is_mixed := main.verdict != WORSE and bool(_having(WORSE, rest)):
        text += f" That is {main.verdict.text}."
    for verdict, words in ((WORSE, "worse than the rule"), (BETTER, "better"), (CLOSE, "not clearly better")):
        if verdict != main.verdict and (names := [MEASURES[name].plainly for name in _having(verdict, rest)]):
            text += f" It is {words} at {listed(names)}."
    return Conclusion(question, _PARTLY_WORSE if is_mixed else main.verdict, text)


def _all_checks(metrics: dict[str, Any]) -> dict[str, Check]:
    asked = checks(metrics["windows"]["calibration"], metrics["scores"], with_range=False)
    return checks(metrics["calibration"], metrics["scores"]) | {name + _ASKED: one for name, one in asked.items()}


def _having(verdict: Verdict, found: Mapping[str, Contest | Check]) -> list[str]:
    return [name for name, one in found.items() if one.verdict == verdict]


def _probabilities(checked: dict[str, Check], off_for_some: bool) -> Conclusion:
    off, unsure, held = (_having(verdict, checked) for verdict in (OFF, TOO_FEW, HOLDS))
    sentences = [
        f"Do not trust {name}: where it says {checked[name].stated:.0%}, {checked[name].observed:.0%} came true."
        for name in off
    ]
    if unsure:
        sentences.append(f"There is too little data to be sure of {listed(unsure)}.")
    if held:
        which = "the other probabilities" if sentences else "the probabilities"
        sentences.append(
            f"On average, {which} of time, place and company are within {100 * TOLERANCE:.0f} points of what happened."
        )
    if off:
        verdict = _PARTLY_OFF if held else OFF
    elif off_for_some:
        verdict = _OFF_FOR_SOME
    else:
        verdict = (_PARTLY_CHECKED if held else TOO_FEW) if unsure else HOLDS
    return Conclusion("The probabilities", verdict, " ".join(sentences))


def _for_whom(groups: dict[str, dict[str, Check]]) -> Conclusion:
    alike: dict[str, list[str]] = {}
    for history, checked in groups.items():
        if off := _having(OFF, checked):
            finding = f"do not trust {listed(off)}"
        elif not _having(HOLDS, checked):
            finding = "there is too little data to say"
        else:
            finding = "none is shown to be off" if _having(TOO_FEW, checked) else "those in a forecast hold"
        alike.setdefault(finding, []).append(history)
    sentences = (f"For people with {listed(own, 'or')} meetings so far, {finding}." for finding, own in alike.items())
    return Conclusion("For whom", None, " ".join(sentences))


def _advice(metrics: dict[str, Any], found: dict[str, Contest], trust: Verdict | None) -> Conclusion:
    lost, is_off = _having(WORSE, found), trust in (OFF, _PARTLY_OFF, _OFF_FOR_SOME)
    firsts = [measures[0] for measures, _ in _QUESTIONS.values()]
    by_rule: dict[str, list[str]] = {}
    for name in lost:
        by_rule.setdefault(found[name].rule, []).append(MEASURES[name].plainly)
    steps = [f"For {listed(names)}, use the simple rule: {RULES[rule]}." for rule, names in by_rule.items()]
    if level := [MEASURES[name].plainly for name in _having(CLOSE, found) if name in firsts]:
        steps.append(f"For {listed(level)}, the simple rule serves as well.")
    if is_off:
        steps.append("Take a probability that cannot be trusted as a rough guide, and do not show it as a figure.")
    if metrics["model"] != "adaptive":
        steps.append("Evaluate the default model too, by leaving out `--model paper`.")
    elif lost or is_off:
        if metrics["weights"]["fitted_until"] != _since_flag(metrics):
            steps.append(f"Weights fitted to your own data may do better: {_fair_test(metrics)}.")
    elif trust != HOLDS or _having(TOO_FEW, found):
        steps.append("Nothing is shown to be wrong; evaluate again when you have more data.")
    return Conclusion("What to do", None, " ".join(steps) or "Use the forecasts as they are.")


def _fairness(metrics: dict[str, Any]) -> list[Conclusion]:
    """Nothing if the weights are older than all that is scored."""
    weights, question = metrics["weights"], "Is the test fair?"
    if not weights["may_have_seen_scored"]:
        return []
    if weights["ends_with_this_data"]:
        text = (
            "The model's starting weights were fitted up to the very last check-in of this file. So they have seen "
            f"the outcomes, and the figures flatter the adaptive model. For a fair test, {_fair_test(metrics)}."
        )
        return [Conclusion(question, Verdict("no", "bad"), text)]
    if weights["shipped"]:
        text = (
            "Not if these are the public samples that the model's shipped weights were fitted to: Gowalla (2009–10), "
            "or Foursquare in Kuala Lumpur or São Paulo (2012–14). For any other people it is."
        )
    else:
        text = (
            "Not if the model's starting weights were fitted to these people: their data runs to "
            f"{weights['fitted_until'][:10]}, past the start of what is scored. For any other people it is. A weights "
            "file does not say whose data it was."
        )
    return [Conclusion(question, None, text)]


def _since_flag(metrics: dict[str, Any]) -> str:
    """The flags take whole seconds."""
    return f"{metrics['since'][:19]}Z"


def _fair_test(metrics: dict[str, Any]) -> str:
    since = _since_flag(metrics)
    return f"run `whenwhere fit` with `--until {since}`, and evaluate again with `--weights FILE` and `--since {since}`"
