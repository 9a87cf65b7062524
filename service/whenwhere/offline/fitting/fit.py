"""Makes a weights file: what the service's own learner has come to by the end of some files."""

from collections.abc import Sequence
from datetime import UTC, datetime
from math import inf
from typing import NamedTuple

from whenwhere.errors import UserError
from whenwhere.forecast.weights import Weights, load_weights
from whenwhere.learner.learner import STD
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import iso
from whenwhere.offline.fitting.asked import AskedCases
from whenwhere.offline.questions import Diary, about_windows, ask
from whenwhere.offline.replay import Replay
from whenwhere.offline.run import replay_all
from whenwhere.offline.study.study import fit_curve
from whenwhere.settings import EngineSettings

FEW_EXAMPLES = 500
_MEETINGS_ASKED, _WINDOWS_ASKED = 1500, 8000


class Fitted(NamedTuple):
    weights: Weights
    examples: int
    """Forecasts with a known outcome that were learned from."""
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
    settings = settings.model_copy(update={"model": "adaptive", "frozen_weights": False})
    prior, replay = load_weights(settings.weights), Replay(settings)
    diary = Diary(meeting for output in replay_all(replay, check_ins, friendships) for meeting in output.meetings)
    replay.learn()
    if not (examples := replay.learner.outcomes):
        raise UserError(
            "nobody in these check-ins meets friends twice, so there is no outcome to learn from; "
            "give a longer history, or keep the shipped weights"
        )
    warnings = []
    if examples < FEW_EXAMPLES:
        warnings.append("few people meet more than once, so the weights stay near those they started from")
    try:
        curve = fit_curve(check_ins, settings)
    except UserError as error:
        curve = prior.curve
        warnings.append(f"{error}; the curve is left as it was")
    asked = asked_cases(Replay(settings), check_ins, friendships, diary).fitted(prior.asked, STD)
    until = datetime.fromtimestamp(end_s, UTC)
    return Fitted(
        replay.learner.weights.changed(fitted_until=until, curve=curve, asked=asked, learned=None), examples, warnings
    )


def asked_cases(
    replay: Replay, check_ins: Sequence[CheckIn], friendships: Sequence[Friendship], diary: Diary
) -> AskedCases:
    replay.befriend(friendships)
    questions = [one for names in (True, False) for one in diary.about_meetings(-inf, _MEETINGS_ASKED, names)]
    cases = AskedCases()
    cases.add(ask(replay, check_ins, diary, questions + about_windows(check_ins, -inf, _WINDOWS_ASKED)), replay.places)
    return cases
