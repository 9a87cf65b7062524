"""Scores the answers about windows of time, and the `due` revisions."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from whenwhere.forecast.asking import Window
from whenwhere.forecast.history import visited_places
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import Prediction
from whenwhere.offline.evaluation.measures import calibration, mean_over_people
from whenwhere.offline.questions import Asked, Diary, about_windows, ask
from whenwhere.offline.replay import Replay
from whenwhere.places.scheme import Places
from whenwhere.predictor.occasions import NOTICE_S
from whenwhere.settings import EngineSettings

PLACE_RULE = "most frequent meeting place"
_MEETINGS_ASKED, _WINDOWS_ASKED = 3000, 4000


def window_scores(
    settings: EngineSettings,
    check_ins: Sequence[CheckIn],
    friendships: list[Friendship],
    diary: Diary,
    since: float | None,
) -> dict[str, Any]:
    replay, since = Replay(settings), diary.halfway() if since is None else since
    replay.befriend(friendships)
    questions = diary.about_meetings(since, _MEETINGS_ASKED, True) + about_windows(check_ins, since, _WINDOWS_ASKED)
    people, firsts, hits, by_rule = [], [], [], []
    chances: dict[str, list[tuple[float, bool]]] = {"anyone": [], "one_friend": []}
    for asked in ask(replay, check_ins, diary, questions):
        (question, friend, answer, _, met), forecast = asked, asked.answer.forecast
        if question.meeting:
            people.append(question.user_id)
            firsts.append(forecast.probabilities[:1].sum())
            hits.append(question.meeting.place_id in _ids(replay.places, forecast.places[:1].tolist()))
            by_rule.append(question.meeting.place_id in _most_frequent(asked, diary, replay.places))
        else:
            chances["one_friend" if friend else "anyone"].append(
                (answer.probability, friend in met if friend else bool(met))
            )
    calibrations = {name: calibration(*zip(*own, strict=True) if own else ((), ())) for name, own in chances.items()}
    return {
        "meetings": len(people),
        "accuracy_at_1": {"adaptive": mean_over_people(hits, people), PLACE_RULE: mean_over_people(by_rule, people)},
        "lead": mean_over_people([hit - other for hit, other in zip(hits, by_rule, strict=True)], people),
        "calibration": calibrations | {"first_place": calibration(firsts, hits)},
    }


def revision_scores(revisions: list[Prediction], diary: Diary, memberships: int, end: float) -> dict[str, Any]:
    """A `due` comes true if a meeting follows within twice its notice."""
    dues = [
        (one["user_id"], datetime.fromisoformat(one["as_of"]).timestamp()) for one in revisions if one["cause"] == "due"
    ]
    dues = [(user, time) for user, time in dues if time + 2 * NOTICE_S <= end]
    came_true = [bool(diary.met(user, Window(time, time + 2 * NOTICE_S))) for user, time in dues]
    counts = Counter(one["cause"] for one in revisions)
    return {
        "counts": {cause: counts[cause] for cause in ("friends", "moved", "due")},
        "a_prediction": len(revisions) / max(memberships, 1),
        "due_came_true": mean_over_people(came_true, [user for user, _ in dues]),
    }


def _ids(places: Places, keys: list[int]) -> list[str]:
    return [place.place_id for place in places.describe_all(keys)]


def _most_frequent(asked: Asked, diary: Diary, places: Places) -> list[str]:
    """Ties go to the latest. Before a first meeting it is the most frequent place of check-ins."""
    earlier = [one.place_id for one in diary.of[asked.question.user_id] if one.at <= asked.question.now]
    counts = Counter(reversed(earlier or _ids(places, visited_places(asked.history).tolist())))
    return [place for place, _ in counts.most_common(1)]
