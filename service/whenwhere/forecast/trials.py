"""What a forecast saw, kept until it is known how things turned out, and the lesson that it then makes."""

from math import hypot

import msgspec
import numpy as np

from whenwhere.forecast.company.ties import Companions
from whenwhere.forecast.routines import SAME_PLACE_KM, WINDOW_H
from whenwhere.places.keys import map_around, offset_km

MOST_TRIALS = 32
"""Of one person in one epoch. Past `FULL_TRIALS` each counts for less, so that a bot is one voice among many."""
FULL_TRIALS = 16
ROWS = np.float16


class Wait(msgspec.Struct, array_like=True):
    """The wait for a person's next meeting."""

    at: float
    at_h: float
    importance: float
    size: int
    unexplained: float
    values: bytes
    """Of the effects, then the weights of the person's clock, as 32-bit floats."""
    turns: list[tuple[float, float, tuple[float, ...]]]
    """For each routine, the `local_h` of its next turn, its spread, and its features."""
    epoch: int = 0


class Trial(msgspec.Struct, array_like=True):
    wait: Wait
    routine_places: list[int]
    places: bytes
    """The likeliest candidates."""
    options: bytes
    """Their features, then those of "none of these", then for each set of weights a row that stands for the rest."""
    first: tuple[int, float]
    """The place that was ranked first, and its probability before `Trust` had its say."""


class CompanyTrial(msgspec.Struct, array_like=True):
    """It is judged two meetings on, when all who came to the next are known."""

    seq: int
    importance: float
    rows: dict[str, bytes]


class Lesson(msgspec.Struct, array_like=True):
    wait: Wait
    gap_h: float
    routine: int
    """The one whose turn the meeting was, or -1."""
    options: bytes
    chosen: int
    """Or -1 if the place was not among the likeliest."""
    first: tuple[float, bool]
    """The first place's probability, and whether it was right."""
    company: list[tuple[bytes, bool, float]] = msgspec.field(default_factory=list)


def lesson_of(trial: Trial, gap_h: float, place: int) -> Lesson:
    places, around = memoryview(trial.places).cast("q").tolist(), map_around(place)
    kept = (
        number
        for number, ((turn_h, *_), usual) in enumerate(zip(trial.wait.turns, trial.routine_places, strict=True))
        if abs(trial.wait.at_h + gap_h - turn_h) <= WINDOW_H and hypot(*offset_km(around, usual)) <= SAME_PLACE_KM
    )
    chosen, (first, stated) = places.index(place) if place in places else -1, trial.first
    return Lesson(trial.wait, gap_h, next(kept, -1), trial.options, chosen, (stated, first == place))


def company_lesson(trial: CompanyTrial, companions: Companions) -> list[tuple[bytes, bool, float]]:
    came = {friend for friend, tie in companions.items() if tie.was_at(trial.seq + 1)}
    return [(row, friend in came, trial.importance) for friend, row in trial.rows.items()]
