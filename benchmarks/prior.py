"""Fits the shipped weights to several populations at once, and those that leave one out for testing.

python -m benchmarks.prior FOLDER service/whenwhere/forecast/weights.json
"""

import sys
from dataclasses import dataclass
from datetime import UTC, datetime
from math import log
from pathlib import Path

import msgspec

from whenwhere.common.table import nothing_stored
from whenwhere.forecast.asking import AskedWeights
from whenwhere.forecast.trials import Lesson, Wait
from whenwhere.forecast.weights import Weights, load_weights
from whenwhere.learner.learner import Learner
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.friendships import read_friendships
from whenwhere.offline.fitting.asked import AskedCases
from whenwhere.offline.fitting.fit import asked_cases
from whenwhere.offline.questions import Diary
from whenwhere.offline.replay import Replay
from whenwhere.offline.run import replay_all
from whenwhere.predictor.notebook import WAITS_TABLE, lessons_table
from whenwhere.settings import EngineSettings

POPULATIONS = "gowalla-1000", "gowalla-nyc", "foursquare-kl", "foursquare-saopaulo"
_DOUBT = 1.5
_END_S = 2e9


@dataclass
class Material:
    lessons: list[bytes]
    waits: list[bytes]
    asked: AskedCases
    until: float


class _Keeping(Replay):
    def __init__(self, prior):
        super().__init__(EngineSettings(), prior=prior)
        self.lessons = []

    def learn(self):
        self.lessons += self.notes[lessons_table(self._intake.state.epoch.number)].values()
        super().learn()


def read(folder: Path):
    return read_check_ins(folder / "checkins.csv.gz")[0], read_friendships(folder / "friendships.csv.gz")[0]


def material(check_ins, friendships, start: Weights | None = None, asks: bool = True) -> Material:
    """`start` only picks the candidates that a trial keeps, and sets the filters going."""
    replay = _Keeping(start)
    diary = Diary(meeting for output in replay_all(replay, check_ins, friendships) for meeting in output.meetings)
    replay.learn()
    lessons = [msgspec.msgpack.decode(one, type=Lesson) for one in replay.lessons]
    waits = [msgspec.msgpack.decode(one, type=Wait) for one in replay.notes[WAITS_TABLE].values() if one]
    # All populations then end together, in one epoch.
    for wait in *waits, *(lesson.wait for lesson in lessons):
        wait.at += _END_S - check_ins[-1].time
    asked = asked_cases(Replay(EngineSettings(), prior=start), check_ins, friendships, diary) if asks else AskedCases()
    return Material(*(list(map(msgspec.msgpack.encode, own)) for own in (lessons, waits)), asked, check_ins[-1].time)


def pooled(materials: list[Material]) -> Weights:
    """From weights that know nothing but the shipped filter's constants, the form of a routine, and the curve."""
    learner = Learner(blank := _blank(), nothing_stored, 0, _DOUBT)
    learner.learn(
        0, [one for own in materials for one in own.lessons], [one for own in materials for one in own.waits], _END_S
    )
    cases = AskedCases(
        *(
            [one for own in materials for one in getattr(own.asked, part)]
            for part in ("chance", "company", "where", "trust")
        )
    )
    until = datetime.fromtimestamp(max(own.until for own in materials), UTC)
    return learner.weights.changed(asked=cases.fitted(blank.asked, 0.5), fitted_until=until, learned=None)


def _blank() -> Weights:
    shipped, nowhere = load_weights(None), {"elsewhere": 4}
    # A gap that is as likely to end in any doubling of the time as in another.
    log_rates = [log(0.1) - log(2) * max(stretch - 3, -2) for stretch in range(len(shipped.when.log_rates))]
    when = {"hours": [1] * 24, "days": [1] * 7, "usual": {"constant": 3}, "log_rates": log_rates, "effects": {}}
    return shipped.changed(
        when=shipped.when.model_dump() | when,
        where={"within_a_day": nowhere, "later": nowhere},
        company={},
        routine={"constant": -2.8, "hits": 1.5, "streak": 1.0, "lapse": -0.35, "daily": 0.3, "away": -3},
        asked=AskedWeights(chance={"constant": -7, "hours": 1, "unexplained": 1}, where=nowhere, company={}),
    )


if __name__ == "__main__":
    pooled([material(*read(Path(sys.argv[1]) / name)) for name in POPULATIONS]).save(sys.argv[2])
