"""Fits every part of the weights file in one replay."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from whenwhere.errors import UserError
from whenwhere.fitting.lessons import Lessons
from whenwhere.fitting.observer import observe
from whenwhere.fitting.rankings import fit_company, fit_where
from whenwhere.fitting.when import WhenFitter
from whenwhere.forecast.weights import Weights, load_weights
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import iso
from whenwhere.predictability.study import fit_curve
from whenwhere.settings import EngineSettings

FEW_LESSONS = 500


class Fitted(NamedTuple):
    weights: Weights
    lessons: int
    """Forecasts with a known outcome that the rankings were fitted to."""
    warnings: list[str]


def fit(
    check_ins: Sequence[CheckIn],
    friendships: Sequence[Friendship],
    settings: EngineSettings,
    until_s: float | None = None,
) -> Fitted:
    """Starts from `settings.weights` or the shipped ones, and moves as far as the data warrants.

    `check_ins` are in time order. Those from `until_s` on are not read, so no later outcome has any effect.
    """
    end_s = check_ins[-1][0]
    if until_s is not None:
        end_s = min(end_s, until_s)
        check_ins = [check_in for check_in in check_ins if check_in[0] < until_s]
        if not check_ins:
            raise UserError(f"no check-in is dated before {iso(until_s)}; give a later --until")
    prior = load_weights(settings.weights)
    when, collected = WhenFitter(prior.when), Lessons()
    observe(check_ins, friendships, settings, when.observe, collected.observe)
    if not (lessons := collected.completed()):
        raise UserError(
            "nobody in these check-ins meets friends twice, so there is no outcome to learn from; "
            "give a longer history, or keep the shipped weights"
        )
    warnings = []
    if len(lessons) < FEW_LESSONS:
        warnings.append("few people meet more than once, so the weights stay near those they started from")
    try:
        curve = fit_curve(check_ins, settings)
    except UserError as error:
        curve = prior.curve
        warnings.append(f"{error}; the curve is left as it was")
    weights = Weights(
        format=prior.format,
        fitted_until=datetime.fromtimestamp(end_s, UTC),
        when=when.fit(end_s),
        where=fit_where(lessons, prior.where),
        company=fit_company(lessons, prior.company),
        curve=curve,
    )
    return Fitted(weights, len(lessons), warnings)
