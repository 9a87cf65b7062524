"""Fits every part of the weights file in one replay."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from whenwhere.errors import UserError
from whenwhere.forecast.weights import Weights, load_weights
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import iso
from whenwhere.offline.fitting.examples import Examples
from whenwhere.offline.fitting.observer import observe
from whenwhere.offline.fitting.rankings import fit_company, fit_where
from whenwhere.offline.fitting.when import WhenFitter
from whenwhere.offline.study.study import fit_curve
from whenwhere.settings import EngineSettings

FEW_EXAMPLES = 500


class Fitted(NamedTuple):
    weights: Weights
    examples: int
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
    end_s = check_ins[-1].time
    if until_s is not None:
        end_s = min(end_s, until_s)
        check_ins = [check_in for check_in in check_ins if check_in.time < until_s]
        if not check_ins:
            raise UserError(f"no check-in is dated before {iso(until_s)}; give a later --until")
    prior = load_weights(settings.weights)
    when, collected = WhenFitter(prior.when), Examples()
    observe(check_ins, friendships, settings, when.observe, collected.observe)
    if not (examples := collected.completed()):
        raise UserError(
            "nobody in these check-ins meets friends twice, so there is no outcome to learn from; "
            "give a longer history, or keep the shipped weights"
        )
    warnings = []
    if len(examples) < FEW_EXAMPLES:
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
        where=fit_where(examples, prior.where),
        company=fit_company(examples, prior.company),
        curve=curve,
    )
    return Fitted(weights, len(examples), warnings)
