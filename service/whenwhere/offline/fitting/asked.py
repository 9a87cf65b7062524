"""Fits the weights behind questions about a window. A service has no outcomes for them, so a replay is asked."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from whenwhere.common.arrays import Floats
from whenwhere.forecast.asking import AskedWeights
from whenwhere.forecast.coefficients import Coefficients
from whenwhere.learner.belief import Evidence, Loss, updated
from whenwhere.learner.losses import any_loss, choice_loss, logistic_loss, trust_loss
from whenwhere.offline.questions import Asked
from whenwhere.places.scheme import Places

_USUAL = 0.1
"""Where routines give more than this, the outcome says little of the rest."""


@dataclass
class AskedCases:
    """Each is its features, what happened, and what it counts for."""

    chance: list[tuple[Floats, bool, float]] = field(default_factory=list)
    company: list[tuple[Floats, bool, float]] = field(default_factory=list)
    where: list[tuple[Floats, int, float]] = field(default_factory=list)
    trust: list[tuple[float, bool, float]] = field(default_factory=list)

    def add(self, answers: Iterable[Asked], places: Places) -> None:
        for question, friend, answer, _, met in answers:
            seen, importance = answer.seen, 1 / max(len(met), 1)
            if question.meeting:
                first = [place.place_id for place in places.describe_all(answer.forecast.places[:1].tolist())]
                self.trust.append((seen.first_stated, question.meeting.place_id in first, 1.0))
            if seen.routines.sum() > _USUAL:
                continue
            if not question.meeting:
                self.chance.append((seen.chance, bool(met), 1.0))
            # A friend who was named for being at the meeting would be a sample of those who came.
            if met and not (friend and question.meeting):
                self.company += [
                    (row, one in met, importance**0.5) for one, row in zip(seen.friends, seen.company, strict=True)
                ]
            if question.meeting:
                ids = [place.place_id for place in places.describe_all(seen.candidates.tallies["place"].tolist())]
                chosen = ids.index(question.meeting.place_id) if question.meeting.place_id in ids else len(ids)
                self.where.append((seen.candidates.features.astype(np.float32), chosen, importance))

    def fitted(self, prior: AskedWeights, std: float) -> AskedWeights:
        def moved[C: Coefficients](start: C, loss: Loss) -> C:
            precision = np.eye(len(vector := start.vector())) / std**2
            return start.from_vector(updated(vector, precision, Evidence(), 1, vector, loss)[0])

        def by[C: Coefficients](loss: Callable[..., Loss], start: C, cases: Sequence[tuple[Any, bool, float]]) -> C:
            return moved(start, loss(*map(np.array, zip(*cases, strict=True)))) if cases else start

        return AskedWeights(
            chance=by(any_loss, prior.chance, self.chance),
            where=moved(prior.where, self._place_loss()) if self.where else prior.where,
            trust=by(trust_loss, prior.trust, self.trust),
            company=by(logistic_loss, prior.company, self.company),
        )

    def _place_loss(self) -> Loss:
        options, chosen, importance = zip(*self.where, strict=True)
        rows, sizes = np.concatenate(options, dtype=float), np.array(list(map(len, options)))
        is_right = np.zeros(len(rows), bool)
        is_right[sizes.cumsum() - sizes + chosen] = True
        return choice_loss(rows, np.zeros(len(rows)), sizes, is_right, np.array(importance))
