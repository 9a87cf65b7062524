"""Keeps each person's history, and predicts their next meeting whenever they join one."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from itertools import chain

from whenwhere.common.arrays import Records
from whenwhere.forecast.company.ties import met
from whenwhere.forecast.history import visited_places, without_check_in
from whenwhere.forecast.model import Forecast, Model
from whenwhere.forecast.predictability.measure import measure
from whenwhere.forecast.weights import Weights
from whenwhere.forecast.wording import when_message, where_message, with_message
from whenwhere.messages.batches import Accompanied, Event, FriendLost, Joined, Retracted
from whenwhere.messages.outputs import Predictability, Prediction, identified, iso
from whenwhere.places.scheme import Places
from whenwhere.predictor.lookups import Lookups
from whenwhere.predictor.occasions import Occasion, join, lose_friend
from whenwhere.predictor.people import People, PeopleStore
from whenwhere.predictor.scoring import score
from whenwhere.settings import ModelSettings

_PREDICTED_TOGETHER = 32


@dataclass(slots=True)
class Predicted:
    messages: list[tuple[str, Prediction | None]] = field(default_factory=list)
    """By user id, in order. None is the tombstone of an erased person."""
    counts: defaultdict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """By user id."""


def make_model(settings: ModelSettings, weights: Weights) -> Model:
    # Each model is imported only when chosen, because loading its compiled kernels takes time.
    if settings.model == "paper":
        from whenwhere.forecast.paper.model import PaperModel

        return PaperModel(settings)
    from whenwhere.forecast.adaptive import AdaptiveModel

    return AdaptiveModel(settings, weights)


class Predictor:
    def __init__(self, settings: ModelSettings, places: Places, weights: Weights, model: Model) -> None:
        self._settings = settings
        self._places = places
        self._weights = weights
        self._model = model
        self.generation = b""
        """Differs after each rebuild, whose predictions are no repeats even where they say the same."""

    def people(self, store: PeopleStore) -> People:
        return People(store, self._settings.history_visits, self._model.friend_records)

    def load(self, events: list[Event], people: People, lookups: Lookups) -> None:
        """Read in a few large requests nearly all that `apply` would otherwise ask for one by one."""
        social = [(event.user_id, event.what) for event in events if type(event.what) is not bytes]
        people.load_persons(user for user, _ in social)
        joined = [(user, event) for user, event in social if type(event) is Joined]
        lost = [(user, event) for user, event in social if type(event) is FriendLost]
        revised = {user: event.time for user, event in lost if event.friend in people.persons[user].memory.drew_on}
        times = revised | {user: event.at for user, event in joined}
        people.load_histories(user for user, event in social if type(event) in (Joined, Retracted))
        people.load_to_peek(revised)
        lookups.friend_lists.heads.load(times)
        friends = {event.friend for _, event in social if type(event) is Accompanied}
        friends.update(*(event.present for _, event in joined))
        for user, time in times.items():
            companions = people.persons[user].memory.companions
            friends.update(self._model.choose_friends(lookups.friends(user, time), companions))
        people.load_tails(friends)

    def apply(self, events: list[Event], people: People, lookups: Lookups) -> Predicted:
        out, logs = Predicted(), people.logs
        pending: list[Occasion] = []
        for one in events:
            user, event = one.user_id, one.what
            if isinstance(event, bytes):
                logs[user] += event
                continue
            if isinstance(event, Joined):
                pending.append(join(user, event, lookups, people, self._model))
            elif isinstance(event, Accompanied):
                if (memory := people.person(user).memory).meeting_id == event.meeting_id:
                    met(memory.companions, event.friend, memory.seq)
            elif isinstance(event, Retracted):
                logs[user] = without_check_in(people.history(user), event.time)
                people.measured_bytes[user] = -1
            elif isinstance(event, FriendLost):
                if occasion := lose_friend(user, event, lookups, people, self._model):
                    pending.append(occasion)
            else:
                self._predict(pending, people, lookups, out)
                people.erase(user)
                out.messages.append((user, None))
            if len(pending) == _PREDICTED_TOGETHER:
                self._predict(pending, people, lookups, out)
        self._predict(pending, people, lookups, out)
        return out

    def predictability(self, history: Records) -> Predictability:
        return measure(visited_places(history), self._weights.curve)

    def measure_read(self, people: People) -> None:
        """Bring up to date the predictability of those whose whole logs are in hand."""
        for user in people.whole:
            if len(people.logs[user]) != people.measured_bytes.get(user, 0):
                self._measure(user, people.history(user), people)

    def _measure(self, user: str, history: Records, people: People) -> Predictability:
        predictability = self.predictability(history)
        if user in people.whole:
            people.predictability[user], people.measured_bytes[user] = predictability, history.nbytes
        return predictability

    def _predict(self, pending: list[Occasion], people: People, lookups: Lookups, out: Predicted) -> None:
        """Empties `pending`. Each step is taken for all before the next, which keeps its code in the CPU's cache."""
        forecasts = [self._forecast(occasion, out.counts[occasion.situation.user_id]) for occasion in pending]
        measures = [self._measure(one.situation.user_id, one.situation.history, people) for one in pending]
        lookups.withdrawn.load(listed := set(chain.from_iterable(forecast.places.tolist() for forecast in forecasts)))
        lookups.names.load(listed)
        for occasion, forecast, predictability in zip(pending, forecasts, measures, strict=True):
            forecast = forecast.without(occasion.situation.hidden(forecast.places))
            prediction: Prediction = {
                "id": "",
                "user_id": occasion.situation.user_id,
                "seq": occasion.seq,
                "revision": occasion.revision,
                "cause": "friends" if occasion.revision else "meeting",
                "as_of": iso(occasion.situation.at),
                "meeting_id": occasion.meeting_id,
                "model": self._settings.model,
                "weights": self._weights.version,
                "when": when_message(forecast.when),
                "where": where_message(
                    forecast, self._places, lookups.names.at(occasion.situation.at, forecast.places.tolist())
                ),
                "with": with_message(forecast),
                "predictability": predictability,
            }
            out.messages.append((occasion.situation.user_id, identified(prediction, self.generation)))
            out.counts[occasion.situation.user_id]["revisions" if occasion.revision else "predictions"] += 1
        pending.clear()

    def _forecast(self, occasion: Occasion, counts: Counter[str]) -> Forecast:
        person, situation = occasion.person, occasion.situation
        if occasion.revision or occasion.is_past:
            return self._model.revise(person.filter, situation, occasion.met_at)
        if situation.gap_h is not None:
            score(person.memory, situation.gap_h, situation.meeting_place, counts)
        had_failed = "fit_failed" in person.filter
        forecast = self._model.forecast(person.filter, situation)
        if not had_failed and "fit_failed" in person.filter:
            counts["failed_fits"] += 1
        median, p10, p90 = forecast.when.time, forecast.when.p10, forecast.when.p90
        person.memory.gaps_s = median - situation.at, p10 and p10 - situation.at, p90 and p90 - situation.at
        person.memory.where = forecast.places.tobytes()
        return forecast
