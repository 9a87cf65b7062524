"""The third stage: keeps each person's history, and predicts their next meeting whenever they join one."""

from collections import Counter
from dataclasses import dataclass, field

from whenwhere.engine.membership import Membership, join
from whenwhere.engine.parcels import Accompanied, FriendErased, Joined, PersonEvent
from whenwhere.engine.people import People, PeopleStore, Person
from whenwhere.engine.scoring import score
from whenwhere.forecast.companions import met
from whenwhere.forecast.history import Records, visited_places
from whenwhere.forecast.model import Forecast, Model, Situation
from whenwhere.forecast.weights import Weights
from whenwhere.forecast.wording import when_message, where_message, with_message
from whenwhere.meetings.friends import friends_at
from whenwhere.messages.outputs import Predictability, Prediction, iso
from whenwhere.places.scheme import Places
from whenwhere.predictability.measure import measure
from whenwhere.settings import ModelSettings
from whenwhere.table import Table

_PREDICTED_TOGETHER = 32


@dataclass(slots=True)
class Predicted:
    messages: list[tuple[str, Prediction | None]] = field(default_factory=list)
    """By user id, in order. None is the tombstone of an erased person."""
    counts: Counter[str] = field(default_factory=Counter)


def make_model(settings: ModelSettings, weights: Weights) -> Model:
    # Each model is imported only when chosen, because loading its compiled kernels takes time.
    if settings.model == "paper":
        from whenwhere.forecast.paper.model import PaperModel

        return PaperModel(settings)
    from whenwhere.forecast.adaptive.model import AdaptiveModel

    return AdaptiveModel(settings, weights)


class Predictor:
    def __init__(self, settings: ModelSettings, places: Places, weights: Weights, model: Model) -> None:
        self._settings = settings
        self._places = places
        self._weights = weights
        self._model = model

    def people(self, store: PeopleStore) -> People:
        return People(store, self._settings.history_visits, self._model.friend_records)

    def load(self, events: list[PersonEvent], people: People, circles: Table[str]) -> None:
        """Read in a few large requests nearly all that `apply` would otherwise ask for one by one."""
        social = [(user, event) for _, user, event in events if type(event) is not bytes]
        joined = [(user, event) for user, event in social if type(event) is Joined]
        people.load_persons(user for user, _ in social)
        people.load_histories(user for user, _ in joined)
        circles.load(user for user, _ in joined)
        friends = {event.friend for _, event in social if type(event) is Accompanied}
        friends.update(*(event.present for _, event in joined))
        for user, event in dict(joined).items():
            companions = people.persons[user].memory.companions
            friends.update(self._model.choose_friends(friends_at(circles[user], event.at), companions))
        people.load_tails(friends)

    def apply(self, events: list[PersonEvent], people: People, circles: Table[str]) -> Predicted:
        out, logs = Predicted(), people.logs
        pending: list[Membership] = []
        for _, user, event in events:
            if isinstance(event, bytes):
                logs[user] += event
            elif isinstance(event, Joined):
                pending.append(join(user, event, friends_at(circles[user], event.at), people, self._model))
                if len(pending) == _PREDICTED_TOGETHER:
                    self._predict(pending, people, out)
            elif isinstance(event, Accompanied):
                if (memory := people.person(user).memory).meeting_id == event.meeting_id:
                    met(memory.companions, event.friend, memory.seq)
            else:
                self._predict(pending, people, out)
                if isinstance(event, FriendErased):
                    people.forget_friend(user, event.friend)
                else:
                    people.erase(user)
                    out.messages.append((user, None))
        self._predict(pending, people, out)
        return out

    def predictability(self, history: Records) -> Predictability:
        return measure(visited_places(history), self._weights.curve)

    def measure_read(self, people: People) -> None:
        """Bring up to date the predictability of those whose whole logs are in hand."""
        for user in people.whole:
            if len(people.logs[user]) != people.measured_bytes.get(user, 0):
                self._measure(user, people.history(user), people)

    def _measure(self, user: str, history: Records, people: People) -> Predictability:
        people.predictability[user] = predictability = self.predictability(history)
        people.measured_bytes[user] = history.nbytes
        return predictability

    def _predict(self, pending: list[Membership], people: People, out: Predicted) -> None:
        """Empties `pending`. Each step is taken for all before the next, which keeps its code in the CPU's cache."""
        forecasts = [self._forecast(person, situation, out.counts) for person, situation, _, _ in pending]
        measures = [self._measure(situation.user_id, situation.history, people) for _, situation, _, _ in pending]
        for (person, situation, seq, meeting_id), forecast, predictability in zip(
            pending, forecasts, measures, strict=True
        ):
            person.prediction = {
                "user_id": situation.user_id,
                "seq": seq,
                "as_of": iso(situation.at),
                "meeting_id": meeting_id,
                "model": self._settings.model,
                "weights": self._weights.version,
                "when": when_message(forecast.when),
                "where": where_message(forecast, self._places),
                "with": with_message(forecast),
                "predictability": predictability,
            }
            out.messages.append((situation.user_id, person.prediction))
        out.counts["predictions"] += len(pending)
        pending.clear()

    def _forecast(self, person: Person, situation: Situation, counts: Counter[str]) -> Forecast:
        if situation.gap_h is not None:
            score(person.memory, situation.gap_h, situation.place, counts)
        had_failed = "fit_failed" in person.filter
        forecast = self._model.forecast(person.filter, situation)
        if not had_failed and "fit_failed" in person.filter:
            counts["failed_fits"] += 1
        median, p10, p90, _ = forecast.when
        person.memory.gaps_s = median - situation.at, p10 and p10 - situation.at, p90 and p90 - situation.at
        person.memory.where = forecast.places.tobytes()
        return forecast
