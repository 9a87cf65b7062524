"""Asks a replay about windows of time as it goes, and sets what happened beside each answer."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import groupby
from operator import attrgetter
from statistics import median_high
from typing import NamedTuple

import numpy as np

from whenwhere.common.arrays import Records
from whenwhere.errors import UnknownPerson
from whenwhere.forecast.adaptive import Answer
from whenwhere.forecast.asking import Window
from whenwhere.messages.inputs import CheckIn
from whenwhere.messages.outputs import Meeting
from whenwhere.offline.replay import Replay
from whenwhere.offline.run import BATCH

AHEAD_S = 3 * 3600
_MOMENTS = 200
_AHEAD_H, _LENGTHS_H = (0, 3, 3, 24, 96), (1, 3, 6, 24, 24, 168)
_ACTIVE_S = 7 * 86_400
_time = attrgetter("time")


class Attendance(NamedTuple):
    at: float
    place_id: str
    members: dict[str, float]
    """With their own `at`."""


class Question(NamedTuple):
    now: float
    user_id: str
    window: Window
    names_friend: bool
    meeting: Attendance | None = None
    """The one that the window was laid around, if it was."""


class Asked(NamedTuple):
    question: Question
    friend: str | None
    answer: Answer
    history: Records
    met: set[str]
    """Everyone whom they met in the window."""


class Diary:
    """Everyone's meetings."""

    def __init__(self, meetings: Iterable[Meeting]) -> None:
        self.of: defaultdict[str, list[Attendance]] = defaultdict(list)
        members = defaultdict[str, dict[str, float]](dict)
        for meeting in meetings:
            for member in meeting["members"] if meeting["status"] != "ended" else ():
                members[meeting["meeting_id"]][member["user_id"]] = at = datetime.fromisoformat(
                    member["at"]
                ).timestamp()
                self.of[member["user_id"]].append(Attendance(at, meeting["place_id"], members[meeting["meeting_id"]]))

    def met(self, user: str, window: Window) -> set[str]:
        return {other for one in self.of[user] if window.start <= one.at < window.end for other in one.members} - {user}

    def halfway(self) -> float:
        """The median time of the memberships that have a next. One that is found after a later one does not count."""
        times = []
        for own in self.of.values():
            ats = np.array([one.at for one in own])
            times += ats[ats >= np.maximum.accumulate(ats)][:-1].tolist()
        return median_high(times or [np.inf])

    def about_meetings(self, since: float, most: int, names_friend: bool) -> list[Question]:
        """Asked `AHEAD_S` before each of an even sample, about the hour around it."""
        every = sorted(
            ((one.at, user, one) for user, own in self.of.items() for one in own if one.at >= since),
            key=lambda row: row[:2],
        )
        sample = every[:: len(every) // most + 1]
        return [
            Question(at - AHEAD_S, user, Window(at - 1800, at + 1800), names_friend, one) for at, user, one in sample
        ]


def about_windows(check_ins: Sequence[CheckIn], since: float, most: int) -> list[Question]:
    """At the times of random check-ins and some hours on, about people who were seen in the week before, or ever."""
    rng, first, questions = np.random.default_rng(0), bisect_left(check_ins, since, key=_time), []
    for index in rng.integers(min(first, len(check_ins) - 1), len(check_ins), _MOMENTS).tolist():
        now = check_ins[index].time + rng.uniform(0, 86_400)
        known, lately = (bisect_right(check_ins, time, key=_time) for time in (now, now - _ACTIVE_S))
        for number in range(min(most, len(check_ins)) // _MOMENTS + 1):
            user = check_ins[int(rng.integers(lately if number % 4 < 3 else 0, known))].user_id
            start = now + 3600 * _AHEAD_H[rng.integers(len(_AHEAD_H))]
            window = Window(start, start + 3600 * _LENGTHS_H[rng.integers(len(_LENGTHS_H))])
            if window.end <= check_ins[-1].time:
                questions.append(Question(now, user, window, names_friend=bool(rng.integers(2))))
    return questions


def ask(replay: Replay, check_ins: Sequence[CheckIn], diary: Diary, questions: list[Question]) -> Iterator[Asked]:
    """The replay has its friendships and no check-in yet. People of whom nothing is known by then are passed over."""
    rng, fed = np.random.default_rng(0), 0
    for now, together in groupby(sorted(questions, key=attrgetter("now")), attrgetter("now")):
        end = bisect_right(check_ins, now, key=_time)
        for start in range(fed, end, BATCH):
            replay.feed(check_ins[start : min(start + BATCH, end)])
        answerer, fed = replay.answerer(), end
        for question in together:
            user, meeting = question.user_id, question.meeting
            friends = answerer.lookups.friends(user, question.window.start)
            if meeting:
                friends = [one for one in friends if meeting.members.get(one, np.inf) <= meeting.at]
            elif rng.integers(2):
                friends = [one for one in friends if one in answerer.people.person(user).memory.companions] or friends
            friend = friends[rng.integers(len(friends))] if friends and question.names_friend else None
            try:
                answer = answerer.answer(user, friend, question.window, now)
            except UnknownPerson:
                continue
            if answer:
                yield Asked(question, friend, answer, answerer.people.peek(user), diary.met(user, question.window))
