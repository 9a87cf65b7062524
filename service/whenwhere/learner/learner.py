"""Moves the weights, once an epoch, from the prior towards what the population has done. It keeps only sums."""

from collections.abc import Iterable
from datetime import UTC, datetime

import msgspec
import numpy as np

from whenwhere.common.arrays import Floats
from whenwhere.common.table import Reader, Writes
from whenwhere.forecast.company.ranking import CompanyWeights
from whenwhere.forecast.routines import RoutineWeights
from whenwhere.forecast.trials import Lesson, Wait
from whenwhere.forecast.weights import WEIGHTS_TABLE, Learned, Weights, learned_weights
from whenwhere.forecast.when.clock import day_number
from whenwhere.forecast.when.hazard import STRETCHES
from whenwhere.forecast.when.weights import EFFECTS, KNOTS_H, REGRESSORS, WhenWeights
from whenwhere.forecast.where.features import PlaceWeights
from whenwhere.forecast.where.ranking import Trust, WhereWeights
from whenwhere.learner.belief import Evidence, Loss, updated
from whenwhere.learner.outcomes import Outcomes

HALF_LIFE_S, HALF_LIFE_OUTCOMES = 180 * 86_400, 4000
"""Old evidence halves with each of these."""
PRIOR_MEETINGS = 200
"""What the prior's hours and days count for."""
EPOCHS_KEPT = 400
_TABLE = "learner"
# How far weights are thought to differ between populations.
STD = 0.2
_RATE_STD, _EFFECT_STD = 0.5, 0.12
_ROUTINE_STD = RoutineWeights(constant=0.2, hits=0.05, streak=0.03, lapse=0.01, daily=0.2, away=0.1).vector()
"""Real streaks are too short, and real data too full of outages, to show how a long habit holds or fades."""

_decode_lesson, _decode_wait = msgspec.msgpack.Decoder(Lesson).decode, msgspec.msgpack.Decoder(Wait).decode


class _Knowledge(msgspec.Struct):
    prior: str
    until: float = 0.0
    outcomes: int = 0
    hours: list[float] = msgspec.field(default_factory=lambda: [0.0] * 168)
    evidence: dict[str, Evidence] = msgspec.field(default_factory=dict)


class Learner:
    def __init__(self, prior: Weights, read: Reader, epoch: int, doubt: float = 1) -> None:
        """What was learned from another prior is dropped. `doubt` multiplies how far from the prior it may go."""
        self._doubt = doubt
        [stored], self._prior = read(_TABLE, ["knowledge"]), prior
        known = stored and msgspec.msgpack.decode(stored, type=_Knowledge)
        self._known = known if known and known.prior == prior.version else _Knowledge(prior.version)
        self.weights = learned_weights(prior, read, epoch)
        self._changed: Writes = {}

    @property
    def outcomes(self) -> int:
        return self._known.outcomes

    def learn(self, epoch: int, lessons: Iterable[bytes], waits: Iterable[bytes], until: float) -> None:
        """From the epoch that ends at `until`, for the next. The order in which they are given does not matter."""
        known, ended = self._known, list(map(_decode_lesson, sorted(lessons)))
        open_waits = list(map(_decode_wait, sorted(waits)))
        if ended or known.outcomes:
            since = known.until or min(lesson.wait.at for lesson in ended)
            outcomes = Outcomes(ended, open_waits, epoch if known.until else 0, since, max(since, until))
            kept = 0.5 ** (max(until - since, 0) / HALF_LIFE_S + outcomes.count / HALF_LIFE_OUTCOMES)
            known.until, known.outcomes = max(since, until), known.outcomes + len(ended)
            self.weights = self._moved(outcomes, kept, Learned(prior=self._prior.version, epoch=epoch + 1))
            self._changed = {
                _TABLE: {"knowledge": msgspec.msgpack.encode(known)},
                WEIGHTS_TABLE: {
                    epoch + 1: self.weights.model_dump_json(exclude_unset=True).encode(),
                    epoch - EPOCHS_KEPT: b"",
                },
            }

    def flush(self) -> Writes:
        changed, self._changed = self._changed, {}
        return changed

    def _moved(self, outcomes: Outcomes, kept: float, learned: Learned) -> Weights:
        prior, now, known = self._prior, self.weights, self._known

        def fitted(name: str, old: Floats, start: Floats, covariance: Floats | float, loss: Loss) -> Floats:
            covariance = covariance if np.ndim(covariance) == 2 else np.eye(len(old)) * covariance
            precision = np.linalg.inv(covariance).astype(float) / self._doubt**2
            weights, known.evidence[name] = updated(
                old, precision, known.evidence.get(name, Evidence()), kept, start, loss
            )
            return weights

        rates = fitted("rates", _rates(prior.when), _rates(now.when), _rate_covariance(), outcomes.rates())
        usual = fitted("usual", prior.when.regression(), now.when.regression(), STD**2, outcomes.usual())
        soon, later = (
            fitted(f"where {i}", prior.where.matrix()[i], now.where.matrix()[i], STD**2, outcomes.places(not i))
            for i in range(2)
        )
        trust = fitted("trust", prior.where.trust.vector(), now.where.trust.vector(), STD**2, outcomes.trust())
        company = fitted("company", prior.company.vector(), now.company.vector(), STD**2, outcomes.company())
        routine = fitted("routine", prior.routine.vector(), now.routine.vector(), _ROUTINE_STD**2, outcomes.routines())
        known.hours = (counts := kept * np.array(known.hours) + outcomes.hours()).tolist()
        when = {
            "hours": _profile(np.arange(168) % 24, counts, prior.when.hours),
            "days": _profile(day_number(np.arange(168)) % 7, counts, prior.when.days),
            "usual": dict(zip(REGRESSORS, usual.tolist(), strict=True)),
            "log_rates": rates[:STRETCHES].tolist(),
            "effects": dict(zip(EFFECTS, rates[STRETCHES:].reshape(len(EFFECTS), -1).tolist(), strict=True)),
        }
        # Questions have no outcomes here, but what sets a population's places apart partly holds for them too.
        shift, doubt = (soon + later - prior.where.matrix().sum(axis=0)) / 4, trust - prior.where.trust.vector()
        asked = {
            "where": PlaceWeights.from_vector(prior.asked.where.vector() + shift),
            "trust": Trust.from_vector(prior.asked.trust.vector() + doubt),
        }
        parts = {
            "asked": prior.asked.model_copy(update=asked),
            "fitted_until": datetime.fromtimestamp(known.until, UTC),
            "learned": learned,
            "when": prior.when.model_copy(update=when),
            "routine": RoutineWeights.from_vector(routine),
            "where": WhereWeights(
                within_a_day=PlaceWeights.from_vector(soon),
                later=PlaceWeights.from_vector(later),
                trust=Trust.from_vector(trust),
            ),
            "company": CompanyWeights.from_vector(company),
        }
        return prior.changed(**parts)


def _rates(weights: WhenWeights) -> Floats:
    return np.concatenate([weights.log_rates, weights.effects_at_knots().ravel()])


def _rate_covariance() -> Floats:
    """Neighbouring stretches, and neighbouring knots, move together."""

    def smooth(size: int, likeness: float) -> Floats:
        return np.asarray(likeness ** np.abs(np.subtract.outer(np.arange(size), np.arange(size))))

    covariance = np.zeros((size := STRETCHES + len(EFFECTS) * len(KNOTS_H), size))
    covariance[:STRETCHES, :STRETCHES] = _RATE_STD**2 * smooth(STRETCHES, 0.8)
    covariance[STRETCHES:, STRETCHES:] = _EFFECT_STD**2 * np.kron(np.eye(len(EFFECTS)), smooth(len(KNOTS_H), 0.6))
    return covariance


def _profile(slots: np.ndarray, counts: Floats, prior: list[float]) -> list[float]:
    totals = np.bincount(slots, counts) + np.array(prior) * (PRIOR_MEETINGS / sum(prior))
    profile: list[float] = np.maximum(totals / totals.mean(), 0.01).round(3).tolist()
    return profile
