"""The three stages in one process, with no servers."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from math import inf
from typing import NamedTuple

from whenwhere.common.table import nothing_stored
from whenwhere.detector.detector import Detector
from whenwhere.errors import UserError
from whenwhere.forecast.model import Model
from whenwhere.forecast.weights import load_weights
from whenwhere.intake.endings import Endings
from whenwhere.intake.friend_graph import TOO_MANY_FRIENDS, SentFriendship
from whenwhere.intake.intake import Intake, IntakeState
from whenwhere.intake.phones import Phones
from whenwhere.messages.batches import Batch, in_order
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import Meeting, Predictability, Prediction
from whenwhere.offline.places import places_of
from whenwhere.predictor.lookups import Lookups
from whenwhere.predictor.people import NobodyStored
from whenwhere.predictor.predictor import Predictor, make_model
from whenwhere.settings import EngineSettings


class Output(NamedTuple):
    meetings: list[Meeting]
    predictions: list[Prediction]


class Replay:
    def __init__(self, settings: EngineSettings, model: Model | None = None) -> None:
        weights = load_weights(settings.weights)
        self.places = places_of(settings)
        self._intake = Intake(settings, self.places, nothing_stored, IntakeState(), Endings(), Phones(settings))
        self._detector = Detector(settings, self.places)
        self._predictor = Predictor(settings, self.places, weights, model or make_model(settings, weights))
        self.state = self._predictor.people(NobodyStored())
        self._lookups = Lookups(self._intake.graph.lists, self._intake.visitors.withdrawn, self._intake.names)
        self.counts: Counter[str] = Counter()
        self._offsets = count()

    def befriend(self, friendships: Iterable[Friendship]) -> None:
        changes = [SentFriendship(friendship, offset=next(self._offsets)) for friendship in friendships]
        if refused := self._intake.befriend(changes):
            raise UserError(f"{len(refused)} friendships were left out: {TOO_MANY_FRIENDS}")

    def erase(self, users: Iterable[str]) -> None:
        """Like a change of friends, it shows in the next output."""
        self._intake.erase({user: self.state.peek(user)["place"].tolist() for user in users})

    def wait(self, now: float, quiet_s: float) -> Output:
        """See `Intake.note_quiet`."""
        self._intake.note_quiet(now, quiet_s)
        return self.feed([], now)

    def feed(self, check_ins: Sequence[CheckIn], now: float = -inf) -> Output:
        """Apply check-ins in the order given."""
        parts = self._intake.next_batch(check_ins, now)
        self.counts["vague_check_ins"] += self._intake.vague
        return self._apply(parts.get(0, Batch(watermark=-inf)))

    def finish(self, now: float = -inf) -> Output:
        """End the meetings that are still held, and the friendships that are dated to have ended by `now`."""
        revisions = self.feed([]).predictions
        while self._intake.has_news(now):
            revisions += self.feed([], now).predictions
        return Output(self._apply(Batch(watermark=inf)).meetings, revisions)

    def people(self) -> Iterator[tuple[str, Predictability]]:
        """Everyone who has checked in, by id, with their predictability now."""
        for user in sorted(user for user, log in self.state.logs.items() if log):
            yield user, self._predictor.predictability(self.state.history(user))

    def _apply(self, batch: Batch) -> Output:
        detected = self._detector.apply(batch)
        predicted = self._predictor.apply(in_order([detected.events]), self.state, self._lookups)
        return Output(detected.meetings, [prediction for _, prediction in predicted.messages if prediction])
