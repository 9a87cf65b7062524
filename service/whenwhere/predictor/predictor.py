"""Keeps each person's history, predicts their next meeting whenever they join one, and keeps that fresh."""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass, field
from math import inf

from whenwhere.common.arrays import Records
from whenwhere.common.ragged import Ragged
from whenwhere.forecast.company.ties import met
from whenwhere.forecast.history import RECORD, place_and_time, visits_of, without_check_in
from whenwhere.forecast.model import Forecast, Model
from whenwhere.forecast.predictability.measure import measure_all
from whenwhere.forecast.weights import Weights
from whenwhere.forecast.wording import when_message, where_messages, with_message
from whenwhere.messages.batches import Accompanied, Event, FriendLost, Joined, Moment, Retracted, shard_of
from whenwhere.messages.outputs import Predictability, Prediction, identified, iso
from whenwhere.places.scheme import Places
from whenwhere.predictor.friends import looked_at
from whenwhere.predictor.lookups import Lookups
from whenwhere.predictor.notebook import Notebook
from whenwhere.predictor.occasions import Occasion, Occasions
from whenwhere.predictor.people import People, PeopleStore
from whenwhere.predictor.scoring import score
from whenwhere.predictor.watchlist import WATCH_TABLE, Watchlist
from whenwhere.settings import ModelSettings
lazy from whenwhere.forecast.adaptive import AdaptiveModel
lazy from whenwhere.forecast.paper.model import PaperModel

_PREDICTED_TOGETHER = 256


@dataclass(slots=True)
class Predicted:
    notebook: Notebook
    messages: list[tuple[str, bytes | None]] = field(default_factory=list)
    """As JSON, by user id, in order. None is the tombstone of an erased person."""
    counts: defaultdict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By shard."""


def make_model(settings: ModelSettings, weights: Weights) -> Model:
    # Loading a model's compiled kernels takes time, so only the chosen one is imported.
    if settings.model == "paper":
        return PaperModel(settings)
    return AdaptiveModel(settings, weights)


class Predictor:
    def __init__(self, settings: ModelSettings, places: Places, weights: Weights, model: Model) -> None:
        self._settings = settings
        self._places = places
        self._weights = weights
        self._model = model
        self.watchlist = Watchlist()
        self.generation = b""
        """Differs after each rebuild, whose predictions are no repeats even where they say the same."""

    def use(self, weights: Weights) -> None:
        self._weights = weights
        self._model.use(weights)

    def people(self, store: PeopleStore) -> People:
        return People(store, self._settings.history_visits, self._model.friend_records)

    def load(self, events: list[Event], moment: Moment, people: People, lookups: Lookups) -> set[str]:
        """Read in a few large requests nearly all that `apply` would otherwise ask for one by one.

        Returns those who may have moved.
        """
        social = [(event.user_id, event.what) for event in events if type(event.what) is not bytes]
        moving = self.watchlist.elsewhere([event for event in events if type(event.what) is bytes])
        times = dict.fromkeys([*moving, *self.watchlist.due_by(moment.reached, moment.now)], moment.reached)
        people.load_persons([*times, *(user for user, _ in social)])
        lost = [(user, event) for user, event in social if type(event) is FriendLost]
        times |= {user: event.time for user, event in lost if event.friend in people.persons[user].memory.drew_on}
        joined = [(user, event) for user, event in social if type(event) is Joined]
        people.load_histories(user for user, event in social if type(event) in (Joined, Retracted))
        people.load_to_peek(times)
        times |= {user: event.at for user, event in joined}
        lookups.friend_lists.heads.load(times)
        friends = {event.friend for _, event in social if type(event) is Accompanied}
        friends.update(*(event.present for _, event in joined))
        for user, time in times.items():
            companions = people.persons[user].memory.companions
            friends.update(looked_at(lookups.friends(user, time), companions, self._model.friends_read))
        people.load_tails(friends)
        return moving.union(times)

    def apply(
        self, events: list[Event], moment: Moment, people: People, lookups: Lookups, moving: Container[str]
    ) -> Predicted:
        out, logs, watchlist = Predicted(Notebook(moment.epoch)), people.logs, self.watchlist
        occasions, pending = Occasions(lookups, people, self._model), list[Occasion]()

        def take(occasion: Occasion | None, user: str, reached: float, moves: int) -> None:
            if occasion:
                seen = occasion.situation
                watchlist.watch(user, seen.place, seen.at, seen.met_at, occasion.due(reached), moves)
                pending.append(occasion)
                if len(pending) == _PREDICTED_TOGETHER:
                    self._predict(pending, people, lookups, out)

        def ring(reached: float) -> None:
            for user, watch in watchlist.ringing(reached):
                watchlist.drop(user)
                if watch.due < watch.until:
                    take(occasions.revise(user, watch.due, "due"), user, watch.due, watch.moves)
                else:
                    out.notebook.abandon(user)

        for one in events:
            user, event = one.user_id, one.what
            if one.reached >= watchlist.first:
                ring(one.reached)
            if type(event) is bytes:
                logs[user] += event
                if user in moving and (watch := watchlist.watches.get(user)):
                    place, time = place_and_time(event)
                    if watch.is_left_by(place, time):
                        take(occasions.revise(user, time, "moved"), user, one.reached, watch.moves + 1)
            elif isinstance(event, Joined):
                importance = out.notebook.importance(people.person(user).memory) if event.is_trial else 0.0
                take(occasions.join(user, event, one.reached, importance), user, one.reached, 0)
            elif isinstance(event, Accompanied):
                if (memory := people.person(user).memory).meeting_id == event.meeting_id:
                    met(memory.companions, event.friend, memory.seq)
            elif isinstance(event, Retracted):
                logs[user] = without_check_in(people.history(user), event.time)
                people.measured_bytes[user] = -1
            elif isinstance(event, FriendLost):
                if event.erased:
                    self._predict(pending, people, lookups, out)
                take(occasions.lose_friend(user, event), user, one.reached, 0)
            else:
                self._predict(pending, people, lookups, out)
                people.erase(user)
                watchlist.drop(user)
                out.notebook.erase(user)
                out.messages.append((user, None))
        ring(moment.reached)
        for user in watchlist.due_by(-inf, moment.now):
            watch = watchlist.watches[user]
            watchlist.drop(user)
            take(occasions.revise(user, watch.due, "due"), user, moment.now, watch.moves)
        self._predict(pending, people, lookups, out)
        for user, value in watchlist.flush().items():
            out.notebook.write(user, WATCH_TABLE, user, value)
        return out

    def predictabilities(self, histories: list[Records]) -> list[Predictability]:
        return measure_all(visits_of(Ragged.of(histories, RECORD)), self._weights.curve)

    def measure_read(self, people: People) -> None:
        """Bring up to date the predictability of those whose whole logs are in hand."""
        behind = [user for user in people.whole if len(people.logs[user]) != people.measured_bytes.get(user, 0)]
        self._measure(behind, list(map(people.history, behind)), people)

    def _measure(self, users: list[str], histories: list[Records], people: People) -> list[Predictability]:
        measures = self.predictabilities(histories) if users else []
        for user, history, predictability in zip(users, histories, measures, strict=True):
            if user in people.whole:
                people.predictability[user], people.measured_bytes[user] = predictability, history.nbytes
        return measures

    def _predict(self, pending: list[Occasion], people: People, lookups: Lookups, out: Predicted) -> None:
        """Empties `pending`. Compiled code takes them all in one call, and leaves the interpreter to other stages."""
        if not pending:
            return
        states, situations = [one.person.filter for one in pending], [one.situation for one in pending]
        forecasts = self._model.forecast(states, situations)
        for occasion, forecast in zip(pending, forecasts, strict=True):
            _note(occasion, forecast, out)
        forecasts = lookups.discreet(forecasts, situations)
        wheres = where_messages(forecasts, [one.at for one in situations], self._places, lookups.names)
        measures = self._measure([one.user_id for one in situations], [one.history for one in situations], people)
        model, version = self._settings.model, self._weights.version
        for occasion, forecast, where, predictability in zip(pending, forecasts, wheres, measures, strict=True):
            situation = occasion.situation
            prediction: Prediction = {
                "id": "",
                "user_id": situation.user_id,
                "seq": situation.seq,
                "revision": occasion.revision,
                "cause": occasion.cause,
                "as_of": iso(situation.at),
                "meeting_id": occasion.meeting_id,
                "model": model,
                "weights": version,
                "when": when_message(forecast.when),
                "where": where,
                "with": with_message(forecast),
                "predictability": predictability,
            }
            out.messages.append((situation.user_id, identified(prediction, self.generation)))
        pending.clear()


def _note(occasion: Occasion, forecast: Forecast, out: Predicted) -> None:
    """Score the person's last forecast, and keep what scoring this one will need."""
    memory, situation = occasion.person.memory, occasion.situation
    counts = out.counts[shard_of(situation.user_id)]
    counts["revisions" if occasion.revision else "predictions"] += 1
    if situation.is_revision:
        return
    counts["failed_fits"] += forecast.fit_failed
    if situation.gap_h is not None:
        score(memory, situation.gap_h, situation.meeting_place, counts)
    at, (median, p10, p90, _) = situation.at, forecast.when
    memory.gaps_s, memory.where = (median - at, p10 and p10 - at, p90 and p90 - at), forecast.places.tobytes()
    out.notebook.note(memory, situation, forecast)
