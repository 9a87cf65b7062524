"""Notes the trials that a batch began and the lessons of those that it ended, for the learner to read."""

from collections import defaultdict

import msgspec

from whenwhere.forecast.model import Forecast, Situation
from whenwhere.forecast.trials import FULL_TRIALS, MOST_TRIALS, company_lesson, lesson_of
from whenwhere.messages.batches import shard_of
from whenwhere.predictor.people import Memory

WAITS_TABLE = "waits"
_encode = msgspec.msgpack.encode


def lessons_table(epoch: int) -> str:
    """Two take turns, so that one can be dropped while the other is written."""
    return f"lessons-{epoch % 2}"


def _lesson_key(user: str, number: int) -> str:
    return f"{number} {user}"


def lesson_keys(user: str) -> list[str]:
    return [_lesson_key(user, number) for number in range(MOST_TRIALS + 1)]


class Notebook:
    def __init__(self, epoch: int) -> None:
        self.epoch = epoch
        self.writes: defaultdict[tuple[int, str], dict[str, bytes]] = defaultdict(dict)
        """By shard and table."""

    def write(self, user: str, table: str, key: str, value: bytes) -> None:
        self.writes[shard_of(user), table][key] = value

    def importance(self, memory: Memory) -> float:
        """Of one more trial. It is settled before the outcome is known, and so biases nothing."""
        memory.trials, memory.epoch = (memory.trials if memory.epoch == self.epoch else 0) + 1, self.epoch
        return min(FULL_TRIALS / memory.trials, 1.0) * (memory.trials <= MOST_TRIALS)

    def note(self, memory: Memory, situation: Situation, forecast: Forecast) -> None:
        """At a meeting."""
        user, seq = situation.user_id, situation.seq
        if memory.trial and situation.gap_h is not None:
            lesson = lesson_of(memory.trial, situation.gap_h, situation.meeting_place)
            judged = (trial for trial in memory.company_trials if trial.seq == seq - 2)
            lesson.company = [case for trial in judged for case in company_lesson(trial, situation.companions)]
            self.write(user, lessons_table(self.epoch), _lesson_key(user, memory.lessons), _encode(lesson))
            memory.lessons = (memory.lessons + 1) % (MOST_TRIALS + 1)
        memory.company_trials = [trial for trial in memory.company_trials if trial.seq == seq - 1]
        if forecast.trials:
            memory.trial, company = forecast.trials
            memory.trial.wait.epoch = self.epoch
            memory.company_trials.append(company)
            self.write(user, WAITS_TABLE, user, _encode(memory.trial.wait))
        elif memory.trial:
            memory.trial = None
            self.abandon(user)

    def abandon(self, user: str) -> None:
        self.write(user, WAITS_TABLE, user, b"")

    def erase(self, user: str) -> None:
        self.abandon(user)
        self.writes[shard_of(user), lessons_table(self.epoch)] |= dict.fromkeys(lesson_keys(user), b"")
