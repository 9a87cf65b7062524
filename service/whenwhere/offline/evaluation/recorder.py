"""Stands in for the model in a replay: asks every model and rule, and notes how each answer turned out."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import inf, nan

import numpy as np

from whenwhere.common.arrays import Ints, Records
from whenwhere.forecast.adaptive import AdaptiveModel
from whenwhere.forecast.model import Filter, Forecast, Situation, TimeForecast
from whenwhere.forecast.paper.model import PaperModel
from whenwhere.forecast.paper.ranking import PaperCandidates, candidates
from whenwhere.forecast.routines import Routines
from whenwhere.forecast.weights import Weights
from whenwhere.offline.evaluation.rules import GapRules, frequent_places
from whenwhere.predictor.friends import looked_at
from whenwhere.settings import ModelSettings

DEPTH = 50
"""Places in each ranking of the paper's experiments."""
XIS = (0.0, 0.2, 0.4, 0.6, 0.8, 1.0)
OPEN_PAPER = "paper, without the privacy rule"
COMPANION_RULE = "most frequent companion"


@dataclass(slots=True)
class Scored:
    """The forecasts made at one membership. The fields with defaults are filled in as events unfold."""

    user_id: str
    seq: int
    at: float
    when: TimeForecast
    place: int
    """Of this meeting."""
    first_place: int
    first_probability: float
    companion_probability: float
    """Of the first that is listed."""
    gaps_h: dict[str, float]
    """This and `companions` hold the forecast of each model and rule."""
    companions: dict[str, str | None]
    company: set[str] = field(default_factory=set)
    """The friends at this meeting, latecomers included."""
    next: Scored | None = field(default=None, repr=False, compare=False)
    gap_h: float = nan
    ranks: dict[str | float, float] = field(default_factory=dict)
    """Of the next meeting's place, from 1, in each ranking; a number names the paper's ranking at that ξ."""


@dataclass(slots=True)
class _Followed:
    paper_state: Filter = field(default_factory=dict)
    companion_counts: Counter[str] = field(default_factory=Counter)
    trial: Scored | None = None
    meeting: tuple[float, int] | None = None
    meeting_places: dict[int, int] = field(default_factory=dict)
    rankings: dict[str | float, Ints] = field(default_factory=dict)


class Recorder:
    friends_read: int | None = None

    def __init__(self, settings: ModelSettings, weights: Weights) -> None:
        self.trials: list[Scored] = []
        self._settings = settings
        self._adaptive = AdaptiveModel(settings, weights)
        self._paper = PaperModel(settings)
        self._gap_rules = GapRules()
        self._people: defaultdict[str, _Followed] = defaultdict(_Followed)
        self.friend_records = max(self._paper.friend_records, self._adaptive.friend_records)

    @property
    def failed_fits(self) -> int:
        return sum("fit_failed" in person.paper_state for person in self._people.values())

    def use(self, weights: Weights) -> None:
        self._adaptive.use(weights)

    def routines(self, history: Records, now: float, offset_s: float, here: int) -> Routines:
        return self._adaptive.routines(history, now, offset_s, here)

    def remaining(self, state: Filter, at: float, now: float) -> TimeForecast:
        return self._adaptive.remaining(state, at, now)

    def forecast(self, states: Sequence[Filter], situations: Sequence[Situation]) -> list[Forecast]:
        forecasts = self._adaptive.forecast(states, list(map(self._as_adaptive_sees, situations)))
        for situation, forecast in zip(situations, forecasts, strict=True):
            if not situation.is_revision:
                self._note(situation, forecast.without(situation.hidden(forecast.places.tolist())))
        return forecasts

    def _note(self, situation: Situation, adaptive: Forecast) -> None:
        person = self._people[situation.user_id]
        times = {"adaptive": adaptive.when, "paper": self._paper.forecast_time(person.paper_state, situation)}
        gaps_h = {name: (when.time - situation.at) / 3600 for name, when in times.items()}
        trial = Scored(
            user_id=situation.user_id,
            seq=situation.seq,
            at=situation.at,
            when=adaptive.when,
            place=situation.meeting_place,
            first_place=int(adaptive.places[0]) if len(adaptive.places) else 0,
            first_probability=float(adaptive.probabilities[:1].sum()),
            companion_probability=adaptive.companions[0][1] if adaptive.companions else 0.0,
            gaps_h=gaps_h | self._gap_rules.forecast(situation),
            companions={"adaptive": adaptive.companions[0][0] if adaptive.companions else None},
        )
        _settle(person, situation, trial)
        person.trial, person.meeting = trial, (situation.start, situation.meeting_place)
        person.meeting_places[int(situation.at)] = situation.meeting_place
        person.rankings = self._rankings(situation, adaptive, times["paper"])
        self._note_company(person, situation)
        counts = person.companion_counts
        trial.companions[COMPANION_RULE] = max(reversed(counts), key=counts.__getitem__, default=None)
        self.trials.append(trial)

    def _as_adaptive_sees(self, situation: Situation) -> Situation:
        read = looked_at(situation.friends.ids, situation.companions, self._adaptive.friends_read)
        return replace(situation, friends=situation.friends.only(read))

    def _rankings(self, situation: Situation, adaptive: Forecast, paper: TimeForecast) -> dict[str | float, Ints]:
        discreet, found = candidates(situation, paper.time, self._settings)
        xi, depth = self._settings.paper_xi, max(DEPTH, self._settings.top_places)
        ways: dict[str | float, tuple[PaperCandidates, float]] = {"paper": (discreet, xi), OPEN_PAPER: (found, xi)}
        ways.update((other, (found, other)) for other in XIS)
        rankings = {name: among.places[among.ranked(weight, depth)] for name, (among, weight) in ways.items()}
        if hidden := situation.hidden(rankings["paper"].tolist()):
            rankings["paper"] = np.setdiff1d(rankings["paper"], hidden, assume_unique=True)
        rules = frequent_places(situation.history, self._people[situation.user_id].meeting_places)
        rankings.update((name, places) for name, places in rules.items())
        top, listed = self._settings.top_places, ("paper", *rules)
        return rankings | {name: rankings[name][:top] for name in listed} | {"adaptive": adaptive.places}

    def _note_company(self, person: _Followed, situation: Situation) -> None:
        for friend in situation.present:
            _accompany(person, friend)
            if self._people[friend].meeting == person.meeting:
                _accompany(self._people[friend], situation.user_id)


def _settle(person: _Followed, situation: Situation, following: Scored) -> None:
    if person.trial and situation.gap_h is not None:
        person.trial.next, person.trial.gap_h = following, situation.gap_h
        for name, places in person.rankings.items():
            listed, place = places.tolist(), situation.meeting_place
            person.trial.ranks[name] = listed.index(place) + 1.0 if place in listed else inf


def _accompany(person: _Followed, friend: str) -> None:
    if person.trial and friend not in person.trial.company:
        person.trial.company.add(friend)
        # Moving the friend to the end lets the latest win a tie.
        person.companion_counts[friend] = person.companion_counts.pop(friend, 0) + 1
