"""Replays files through the engine, and gathers what `whenwhere evaluate` reports."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import datetime
from math import inf
from typing import Any, NamedTuple

import msgspec

from whenwhere.errors import UserError
from whenwhere.forecast.weights import Weights, load_weights
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import HORIZONS_S, Meeting, Prediction, iso
from whenwhere.offline.evaluation.claims import claims
from whenwhere.offline.evaluation.paper_places import place_experiments
from whenwhere.offline.evaluation.paper_time import time_experiments
from whenwhere.offline.evaluation.recorder import Recorder, Scored
from whenwhere.offline.evaluation.scores import calibrations, leads, scores, scores_by_history, skills
from whenwhere.offline.evaluation.windows import revision_scores, window_scores
from whenwhere.offline.questions import Diary
from whenwhere.offline.replay import Replay
from whenwhere.offline.run import replay_all
from whenwhere.places.scheme import Places
from whenwhere.settings import EngineSettings


class Recording(NamedTuple):
    check_ins: Sequence[CheckIn]
    meetings: list[Meeting]
    """As they started."""
    trials: list[Scored]
    failed_fits: int
    weights: Weights
    """Those that the replay started from."""
    settings: EngineSettings
    diary: Diary
    revisions: list[Prediction]
    places: Places


def record(settings: EngineSettings, check_ins: Sequence[CheckIn], friendships: list[Friendship]) -> Recording:
    weights = load_weights(settings.weights)
    recorder, meetings, revisions = Recorder(settings, weights), list[Meeting](), list[Prediction]()
    replay = Replay(settings.model_copy(update={"model": "adaptive"}), recorder)
    for output in replay_all(replay, check_ins, friendships):
        meetings += output.meetings
        revisions += (msgspec.json.decode(line) for line in output.lines if b'"cause":"meeting"' not in line)
    started = [meeting for meeting in meetings if meeting["status"] == "started"]
    return Recording(
        check_ins,
        started,
        recorder.trials,
        recorder.failed_fits,
        weights,
        settings,
        Diary(meetings),
        revisions,
        replay.places,
    )


def all_metrics(
    recording: Recording,
    friendships: list[Friendship],
    since_s: float | None = None,
    begun: Callable[[], dict[str, Any]] | None = None,
) -> dict[str, Any]:
    """`begun` is from `windows_begun`."""
    metrics, check_ins, series = comparison(recording, since_s), recording.check_ins, _scored_by_person(recording)
    places, time = place_experiments(series), time_experiments([[trial.gap_h for trial in own] for own in series])
    windows = begun() if begun else window_scores(recording.settings, check_ins, friendships, recording.diary, since_s)
    return metrics | {
        "windows": windows,
        "revisions": revision_scores(recording.revisions, recording.diary, len(recording.trials), check_ins[-1].time),
        "paper": {"claims": claims(time, places), "time": time, "places": places},
    }


def forecast_rows(recording: Recording, since: str) -> list[dict[str, Any]]:
    """Each forecast that was made at a meeting, beside its outcome."""
    model, since_s = recording.settings.model, datetime.fromisoformat(since).timestamp()

    def row(trial: Scored) -> dict[str, Any]:
        when, following, rank = trial.when, trial.next, trial.ranks.get(model, inf)
        by_model = {
            "p10_h": when.p10 and (when.p10 - trial.at) / 3600,
            "p90_h": when.p90 and (when.p90 - trial.at) / 3600,
            **{f"within_{name}": chance for name, chance in zip(HORIZONS_S, when.within or (), strict=True)},
            "first_place_id": recording.places.describe(trial.first_place).place_id,
            "first_place_probability": trial.first_probability,
            "first_companion": trial.companions["adaptive"],
        }
        return {
            "user_id": trial.user_id,
            "seq": trial.seq,
            "as_of": iso(trial.at),
            "is_scored": trial.at >= since_s and following is not None,
            "forecast_gap_h": trial.gaps_h[model],
            **(by_model if model == "adaptive" else dict.fromkeys(by_model)),
            "actual_gap_h": following and trial.gap_h,
            "actual_place_id": following and recording.places.describe(following.place).place_id,
            "actual_place_rank": int(rank) if rank < inf else None,
            "actual_company": following and sorted(following.company),
        }

    return list(map(row, recording.trials))


def comparison(recording: Recording, since_s: float | None = None) -> dict[str, Any]:
    """Scores the forecasts made from `since_s` on; by default, the later half of those with an outcome."""
    times = sorted(trial.at for trial in recording.trials if trial.next)
    if not times:
        raise UserError(
            f"nothing to score: there are {len(recording.meetings):,} meetings and nobody met twice; "
            "check that both files use the same user ids, or give a longer period"
        )
    since_s, end_s = recording.diary.halfway() if since_s is None else since_s, recording.check_ins[-1].time
    if since_s > times[-1]:
        raise UserError(f"nothing to score from {iso(since_s)} on; give a --since before {iso(times[-1])}")
    made = [trial for trial in recording.trials if trial.at >= since_s]
    scored = [trial for trial in made if trial.next]
    return {
        "data": {
            "check_ins": len(recording.check_ins),
            "people": len({check_in.user_id for check_in in recording.check_ins}),
            "meetings": len(recording.meetings),
            "memberships": len(recording.trials),
            "start": iso(recording.check_ins[0].time),
            "end": iso(end_s),
        },
        "model": recording.settings.model,
        "top_places": recording.settings.top_places,
        "since": iso(since_s),
        "forecasts": len(made),
        "without_next_meeting": len(made) - len(scored),
        "failed_paper_fits": recording.failed_fits,
        "weights": _provenance(recording.weights, since_s, end_s),
        "scores": scores(scored),
        "leads": leads(scored, recording.settings.model),
        "by_history": scores_by_history(made, end_s),
        "skill": skills(made, recording.trials, end_s),
        "calibration": calibrations(made, end_s),
    }


def _scored_by_person(recording: Recording) -> list[list[Scored]]:
    series: defaultdict[str, list[Scored]] = defaultdict(list)
    for trial in recording.trials:
        if trial.next:
            series[trial.user_id].append(trial)
    return list(series.values())


def _provenance(weights: Weights, since_s: float, end_s: float) -> dict[str, Any]:
    """Weights say until when they saw data, but not whose. `fit` stamps them with the time of its last check-in."""
    until_s = weights.fitted_until.timestamp()
    return {
        "version": weights.version,
        "shipped": weights.version == load_weights(None).version,
        "fitted_until": iso(until_s),
        "may_have_seen_scored": until_s > since_s,
        "ends_with_this_data": iso(until_s) == iso(end_s),
    }
