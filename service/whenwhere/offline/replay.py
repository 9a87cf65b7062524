"""The three stages in one process, with no servers."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import count
from math import inf
from typing import NamedTuple

import msgspec

from whenwhere.common.table import nothing_stored
from whenwhere.detector.detector import Detector
from whenwhere.errors import UserError
from whenwhere.forecast.model import Model
from whenwhere.forecast.weights import Weights, load_weights
from whenwhere.intake.endings import Endings
from whenwhere.intake.friend_graph import TOO_MANY_FRIENDS, SentFriendship
from whenwhere.intake.intake import Intake, IntakeState
from whenwhere.intake.phones import Phones
from whenwhere.learner.learner import Learner
from whenwhere.messages.batches import Batch, in_order
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import Meeting, Predictability, Prediction
from whenwhere.offline.places import places_of
from whenwhere.predictor.lookups import Lookups
from whenwhere.predictor.notebook import WAITS_TABLE, lessons_table
from whenwhere.predictor.people import NobodyStored
from whenwhere.predictor.predictor import Predictor, make_model
from whenwhere.settings import EngineSettings
lazy from whenwhere.forecast.adaptive import AdaptiveModel
lazy from whenwhere.predictor.answering import Answerer

_DETECTED_AT_ONCE = 16_000


class Output(NamedTuple):
    meetings: list[Meeting]
    lines: list[bytes]
    """The predictions, as JSON."""

    @property
    def predictions(self) -> list[Prediction]:
        return list(map(msgspec.json.decode, self.lines))


class _Everyone:
    def __contains__(self, user: object) -> bool:
        return True


class Replay:
    def __init__(self, settings: EngineSettings, model: Model | None = None, prior: Weights | None = None) -> None:
        prior = prior or load_weights(settings.weights)
        self.places, self._settings = places_of(settings), settings
        self._intake = Intake(settings, self.places, nothing_stored, IntakeState(), Endings(), Phones(settings))
        self._detector = Detector(settings, self.places)
        self._predictor = Predictor(settings, self.places, prior, model or make_model(settings, prior))
        self.learner = Learner(prior, nothing_stored, 0)
        self.state = self._predictor.people(NobodyStored())
        self.lookups = Lookups(self._intake.graph.lists, self._intake.visitors.withdrawn, self._intake.names)
        self.notes: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
        self._asked: AdaptiveModel | None = None
        self.counts: Counter[str] = Counter()
        self._offsets = count()

    @property
    def reached(self) -> float:
        return self._intake.state.reached

    def answerer(self) -> Answerer:
        """With the weights as they now are."""
        model = self._asked = self._asked or AdaptiveModel(self._settings, self.learner.weights)
        return Answerer(
            self.state.view(model.friend_records), self.lookups, self.places, model, self._detector.hotspots_near
        )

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
        output, start, epoch = Output([], []), 0, self._intake.state.epoch
        while self._settings.learns:
            end = next((i for i in range(start, len(check_ins)) if check_ins[i].time >= epoch.ends), None)
            if end is None:
                break
            self._feed(check_ins[start:end], -inf, output)
            self.learn()
            epoch.turn(check_ins[start := end].time)
        return self._feed(check_ins[start:], now, output)

    def meetings_of(self, check_ins: Sequence[CheckIn]) -> Iterator[Meeting]:
        """As `feed` would give them, without the predictor. Nothing more can then be fed."""
        for start in range(0, len(check_ins), _DETECTED_AT_ONCE):
            for batch in self._intake.next_batch(check_ins[start : start + _DETECTED_AT_ONCE]).values():
                yield from self._detector.apply(batch).meetings

    def learn(self) -> None:
        """From all that is not yet learned. An epoch must turn before anything more is fed."""
        state = self._intake.state
        lessons = self.notes.pop(lessons_table(state.epoch.number), {}).values()
        self.learner.learn(
            state.epoch.number,
            filter(None, lessons),
            filter(None, self.notes[WAITS_TABLE].values()),
            state.clock.second,
        )
        self._predictor.use(self.learner.weights)
        self._asked = None

    def finish(self, now: float = -inf) -> Output:
        """End the meetings that are still held, and the friendships that are dated to have ended by `now`."""
        output = self.feed([])
        while self._intake.has_news(now):
            self._feed([], now, output)
        return self._apply(Batch(watermark=inf), output)

    def people(self) -> Iterator[tuple[str, Predictability]]:
        """Everyone who has checked in, by id, with their predictability now."""
        for user in sorted(user for user, log in self.state.logs.items() if log):
            yield user, self._predictor.predictabilities([self.state.history(user)])[0]

    def _feed(self, check_ins: Sequence[CheckIn], now: float, output: Output) -> Output:
        parts = self._intake.next_batch(check_ins, now)
        self.counts["vague_check_ins"] += self._intake.vague
        return self._apply(parts.get(0, Batch(watermark=-inf)), output)

    def _apply(self, batch: Batch, output: Output) -> Output:
        detected, moment = self._detector.apply(batch), self._intake.moment
        predicted = self._predictor.apply(in_order([detected.events]), moment, self.state, self.lookups, _Everyone())
        for (_, table), values in predicted.notebook.writes.items():
            self.notes[table] |= values
        output.meetings.extend(detected.meetings)
        output.lines.extend(line for _, line in predicted.messages if line)
        return output
