"""The paper's experiments on places. Like the paper, they do without the privacy rule."""

from typing import Any

import numpy as np

from whenwhere.offline.evaluation.measures import mean_over_people
from whenwhere.offline.evaluation.paper_time import TRAINING_PERCENTS
from whenwhere.offline.evaluation.recorder import DEPTH, OPEN_PAPER, XIS, Scored

PAPER_XI = 0.8
XI_TRAINING_PERCENT = 80
MIN_FORECASTS = 10


def place_experiments(series: list[list[Scored]]) -> dict[str, Any] | None:
    """`series` holds each person's scored trials. None if nobody has `MIN_FORECASTS`."""
    series = [trials for trials in series if len(trials) >= MIN_FORECASTS]
    if not series:
        return None
    trials = _after_training(series, XI_TRAINING_PERCENT)
    people = [trial.user_id for trial in trials]
    hits = np.array([[trial.ranks[xi] for trial in trials] for xi in XIS])[..., None] <= np.arange(1, DEPTH + 1)
    overall, paper = hits.mean(axis=2), XIS.index(PAPER_XI)
    rival = max((i for i in range(len(XIS)) if i != paper), key=lambda i: overall[i].mean())
    return {
        "people": len(series),
        "forecasts": len(trials),
        "xis": XIS,
        "accuracy_by_xi": hits.mean(axis=1).round(4).tolist(),
        "rival_xi": XIS[rival],
        "lead_over_rival": mean_over_people(overall[paper] - overall[rival], people),
        "social_only_at_50": mean_over_people(hits[0, :, -1], people),
        "training_percents": TRAINING_PERCENTS,
        "accuracy_by_training": {f"at_{top}": _by_training(series, top) for top in (5, 20)},
    }


def _by_training(series: list[list[Scored]], top: int) -> list[Any]:
    tests = (_after_training(series, percent) for percent in TRAINING_PERCENTS)
    return [
        mean_over_people([one.ranks[OPEN_PAPER] <= top for one in trials], [one.user_id for one in trials])
        for trials in tests
    ]


def _after_training(series: list[list[Scored]], percent: int) -> list[Scored]:
    return [trial for trials in series for trial in trials[len(trials) * percent // 100 :]]
