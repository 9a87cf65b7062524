"""Replays files through the engine, and gathers what `whenwhere evaluate` reports."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from tqdm import tqdm

from whenwhere.errors import UserError
from whenwhere.forecast.weights import Weights, load_weights
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import Meeting, iso
from whenwhere.offline.evaluation.claims import claims
from whenwhere.offline.evaluation.paper_places import place_experiments
from whenwhere.offline.evaluation.paper_time import time_experiments
from whenwhere.offline.evaluation.recorder import Recorder, Trial
from whenwhere.offline.evaluation.scores import calibrations, leads, scores, scores_by_history
from whenwhere.offline.replay import Replay
from whenwhere.offline.run import BATCH
from whenwhere.settings import EngineSettings


class Recording(NamedTuple):
    check_ins: Sequence[CheckIn]
    meetings: list[Meeting]
    """As they started."""
    trials: list[Trial]
    failed_fits: int
    weights: Weights


def record(settings: EngineSettings, check_ins: Sequence[CheckIn], friendships: list[Friendship]) -> Recording:
    weights = load_weights(settings.weights)
    recorder, meetings = Recorder(settings, weights), []
    replay = Replay(settings, recorder)
    replay.befriend(friendships)
    with tqdm(desc="replaying", total=len(check_ins), unit=" check-ins", leave=False, disable=None) as progress:
        for start in range(0, len(check_ins), BATCH):
            batch = check_ins[start : start + BATCH]
            meetings += [meeting for meeting in replay.feed(batch).meetings if meeting["status"] == "started"]
            progress.update(len(batch))
    return Recording(check_ins, meetings, recorder.trials, recorder.failed_fits, weights)


def comparison(recording: Recording, since_s: float | None = None) -> dict[str, Any]:
    """Scores the forecasts made from `since_s` on; by default, the later half of those with an outcome."""
    times = sorted(trial.at for trial in recording.trials if trial.next)
    if not times:
        raise UserError(
            f"nothing to score: there are {len(recording.meetings):,} meetings and nobody met twice; "
            "check that both files use the same user ids, or give a longer period"
        )
    since_s, end_s = times[len(times) // 2] if since_s is None else since_s, recording.check_ins[-1].time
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
        "since": iso(since_s),
        "forecasts": len(made),
        "without_next_meeting": len(made) - len(scored),
        "failed_paper_fits": recording.failed_fits,
        "weights": _provenance(recording.weights, since_s),
        "scores": scores(scored),
        "leads": leads(scored),
        "by_history": scores_by_history(scored),
        "calibration": calibrations(made, end_s),
    }


def paper_experiments(recording: Recording) -> dict[str, Any]:
    series: defaultdict[str, list[Trial]] = defaultdict(list)
    for trial in recording.trials:
        if trial.next:
            series[trial.user_id].append(trial)
    time = time_experiments([[trial.gap_h for trial in trials] for trials in series.values()])
    places = place_experiments(list(series.values()))
    return {"claims": claims(time, places), "time": time, "places": places}


def _provenance(weights: Weights, since_s: float) -> dict[str, Any]:
    """Weights say until when they saw data, but not whose, so an overlap can only be suspected."""
    until_s = weights.fitted_until.timestamp()
    return {"version": weights.version, "fitted_until": iso(until_s), "may_have_seen_scored": until_s > since_s}
