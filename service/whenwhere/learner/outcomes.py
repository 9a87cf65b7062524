"""Turns an epoch's lessons, and the waits that go on, into a loss for each part of the weights."""

from collections.abc import Sequence
from math import inf

import numpy as np

from whenwhere.common.arrays import Floats
from whenwhere.common.compiling import kernel
from whenwhere.forecast.company.ranking import CompanyWeights
from whenwhere.forecast.routines import RoutineWeights
from whenwhere.forecast.trials import ROWS, Lesson, Wait
from whenwhere.forecast.when.clock import reading, week_clock
from whenwhere.forecast.when.features import FEATURES
from whenwhere.forecast.when.filter import NOISE
from whenwhere.forecast.when.hazard import EDGES_H, STRETCHES, share_by
from whenwhere.forecast.when.weights import EFFECTS
from whenwhere.forecast.where.features import PlaceWeights
from whenwhere.learner.belief import Loss
from whenwhere.learner.losses import choice_loss, logistic_loss, rate_loss, square_loss, trust_loss

DAY_H = 24
A_DAY_COUNTS_FOR = 200
"""At most so many outcomes, however many there were, so that no festival outweighs the weeks around it."""
_CLOCK = 24 + 7


class Outcomes:
    """Waits that went on count for the part of them that lay between `since` and `until`."""

    def __init__(
        self, lessons: Sequence[Lesson], waits: Sequence[Wait], epoch: int, since: float, until: float
    ) -> None:
        self._lessons, self._waits = lessons, [*(lesson.wait for lesson in lessons), *waits]
        columns = np.array(
            [(one.at, one.at_h, one.importance, one.size, one.unexplained, one.epoch) for one in self._waits]
        )
        at, self._at_h, importance, sizes, self._unexplained, epochs = columns.reshape(-1, 6).T
        self._from_h = np.where(epochs < epoch, np.maximum(since - at, 0) / 3600, 0)
        self._until_h = np.maximum(until - at, 0) / 3600
        self._until_h[: len(lessons)] = [lesson.gap_h for lesson in lessons]
        self._is_chance = np.array([*(lesson.routine < 0 for lesson in lessons), *[False] * len(waits)], bool)
        # A crowd comes and goes together.
        self._crowd = 1 / np.sqrt(np.maximum(sizes - 1, 1))
        given, most = (
            (importance * self._crowd)[: len(lessons)].sum(),
            A_DAY_COUNTS_FOR * max((until - since) / 86_400, 1),
        )
        self._scale = min(1, most / max(given, 1))
        self._importance, self.count = self._scale * importance * self._crowd, float(self._scale * given)
        values = np.frombuffer(b"".join(one.values for one in self._waits), np.float32)
        self._values = values.reshape(len(self._waits), len(EFFECTS) + _CLOCK).astype(float)

    def rates(self) -> Loss:
        exposure_h = _exposures(self._values[:, -_CLOCK:].copy(), self._at_h.copy(), self._from_h, self._until_h)
        last = np.searchsorted(EDGES_H, self._until_h) - 1
        events = (last[:, None] == np.arange(STRETCHES)) * (self._is_chance * self._importance)[:, None]
        return rate_loss(
            self._values[:, :-_CLOCK], exposure_h * (self._unexplained * self._importance)[:, None], events
        )

    def usual(self) -> Loss:
        """Gaps still open are left out; the rates allow for them."""
        ended = slice(len(self._lessons))
        rows = np.column_stack([np.ones(len(self._lessons)), self._values[ended, : len(FEATURES)]])
        return square_loss(rows, np.log(self._until_h[ended]), self._importance[ended] / NOISE)

    def hours(self) -> Floats:
        """How many of the meetings were in each local hour of the week."""
        hours = ((self._at_h + self._until_h)[self._is_chance] % 168).astype(int)
        return np.bincount(hours, self._importance[self._is_chance], 168).astype(float)

    def routines(self) -> Loss:
        cases = []
        for i, wait in enumerate(self._waits):
            kept = self._lessons[i].routine if i < len(self._lessons) else -1
            start_h, end_h = wait.at_h + self._from_h[i], wait.at_h + self._until_h[i]
            for number, (turn_h, spread_h, features) in enumerate(wait.turns):
                # A turn that another meeting cut short was missed for as much of it as had gone by.
                gone = share_by(turn_h, spread_h, end_h) - share_by(turn_h, spread_h, start_h)
                if number == kept or gone > 0.01:
                    cases.append((*features, number == kept, self._importance[i] * (number == kept or gone)))
        table = np.array(cases).reshape(len(cases), len(RoutineWeights.model_fields) + 2)
        return logistic_loss(table[:, :-2], table[:, -2] > 0, table[:, -1])

    def places(self, within_a_day: bool) -> Loss:
        chosen = np.flatnonzero(self._is_chance & ((self._until_h <= DAY_H) == within_a_day))
        lessons, width = [self._lessons[i] for i in chosen.tolist()], len(PlaceWeights.model_fields) + 1
        rows = np.frombuffer(b"".join(one.options for one in lessons), ROWS).reshape(-1, width).astype(float)
        sizes = np.array([len(one.options) for one in lessons], np.int64) // (width * ROWS().itemsize)
        ends, is_right, ranks = (
            sizes.cumsum(),
            np.zeros(len(rows), bool),
            np.array([one.chosen for one in lessons], int),
        )
        rows[ends - 2 + within_a_day, -1] = -inf
        is_right[(ends - sizes + ranks)[ranks >= 0]] = True
        is_right[(ends[ranks < 0, None] - np.arange(1, 4)).ravel()] = True
        return choice_loss(rows[:, :-1], rows[:, -1], sizes, is_right, self._importance[chosen])

    def trust(self) -> Loss:
        stated, was_right = np.array([lesson.first for lesson in self._lessons]).reshape(-1, 2).T
        return trust_loss(stated, was_right > 0, self._importance[: len(stated)])

    def company(self) -> Loss:
        cases = [case for lesson in self._lessons for case in lesson.company]
        rows = np.frombuffer(b"".join(row for row, _, _ in cases), ROWS).reshape(-1, len(CompanyWeights.model_fields))
        came, importance = np.array([case[1:] for case in cases]).reshape(-1, 2).T
        return logistic_loss(rows.astype(float), came > 0, self._scale * importance)


@kernel
def _exposures(clocks: Floats, at_h: Floats, from_h: Floats, until_h: Floats) -> Floats:
    """For each wait and stretch, the hours on the person's clock."""
    exposure_h = np.zeros((len(at_h), STRETCHES))
    for i in range(len(at_h)):
        clock = week_clock(clocks[i, :24], clocks[i, 24:])
        for stretch in range(STRETCHES):
            start_h, end_h = max(EDGES_H[stretch], from_h[i]), min(EDGES_H[stretch + 1], until_h[i])
            if end_h > start_h:
                exposure_h[i, stretch] = reading(clock, at_h[i] + end_h) - reading(clock, at_h[i] + start_h)
    return exposure_h
