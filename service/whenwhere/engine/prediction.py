"""The third stage: keeps each person's history, and predicts their next meeting whenever they join one."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from whenwhere.engine.parcels import Accompanied, FriendErased, Joined, PersonEvent
from whenwhere.engine.people import People, PeopleStore, Person
from whenwhere.engine.scoring import score
from whenwhere.forecast.companions import met
from whenwhere.forecast.history import MEETING, PUBLIC, Records, pack, visited_places
from whenwhere.forecast.model import HOTSPOT, MIN_GAP_H, REASONS, Forecast, Model, Situation, TimeForecast
from whenwhere.forecast.weights import Weights
from whenwhere.meetings.friends import friends_at
from whenwhere.messages.outputs import HORIZONS_S, Predictability, Prediction, When, Where, iso
from whenwhere.places.local_time import hour_of_week, zone_of
from whenwhere.places.scheme import Places
from whenwhere.predictability.measure import measure
from whenwhere.settings import ModelSettings
from whenwhere.table import Table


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


def when_message(when: TimeForecast) -> When:
    return {
        "time": iso(round(when.time)),
        "p10": None if when.p10 is None else iso(round(when.p10)),
        "p90": None if when.p90 is None else iso(round(when.p90)),
        "within": None if when.within is None else dict(zip(HORIZONS_S, _short(when.within), strict=True)),
    }


def _short(probabilities: Sequence[float]) -> list[float]:
    return [int(probability * 10_000 + 0.5) / 10_000 for probability in probabilities]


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
        for _, user, event in events:
            if isinstance(event, bytes):
                logs[user] += event
                continue
            if user not in people.persons:
                people.load_persons([user])
            memory = people.persons[user].memory
            if isinstance(event, Joined):
                friends = friends_at(circles[user], event.at)
                out.messages.append((user, self._predict(user, event, friends, people, out.counts)))
            elif isinstance(event, Accompanied):
                if event.meeting_id == memory.meeting_id:
                    met(memory.companions, event.friend, memory.seq)
            elif isinstance(event, FriendErased):
                _forget_friend(user, event.friend, people)
            else:
                people.erase(user)
                out.messages.append((user, None))
        return out

    def predictability(self, history: Records) -> Predictability:
        return measure(visited_places(history), self._weights.curve)

    def measure_read(self, people: People) -> None:
        """Bring up to date the predictability of those whose whole logs are in hand."""
        for user in people.whole:
            if len(people.logs[user]) != people.measured_bytes.get(user, 0):
                self._measure(user, people.history(user), people)

    def _measure(self, user: str, history: Records, people: People) -> Predictability:
        people.predictability[user], people.measured_bytes[user] = (
            self.predictability(history),
            history.nbytes,
        )
        return people.predictability[user]

    def _predict(
        self, user: str, joined: Joined, friends: list[str], people: People, counts: Counter[str]
    ) -> Prediction:
        person = people.persons[user]
        memory = person.memory
        # Detectors order a person's meetings within an area; only here are all their areas seen.
        at = max(joined.at, memory.at)
        gap_h = max((at - memory.at) / 3600, MIN_GAP_H) if memory.seq else None
        if gap_h is not None:
            score(memory, gap_h, joined.place, counts)
        memory.seq, memory.meeting_id, memory.at = memory.seq + 1, joined.meeting_id, at
        for former in memory.companions.keys() - friends:
            del memory.companions[former]
        for friend in joined.present:
            met(memory.companions, friend, memory.seq)

        zone, flags = zone_of(joined.place), MEETING | PUBLIC * joined.public
        if user not in people.whole:
            people.load_histories([user])
        people.logs[user] += pack(joined.place, int(at), joined.size, flags, hour_of_week(at, zone))
        history = people.history(user)
        situation = Situation(
            user_id=user,
            at=at,
            gap_h=gap_h,
            place=joined.place,
            zone=zone,
            start=joined.start,
            size=joined.size,
            history=history,
            present=joined.present,
            companions=memory.companions,
            friend_count=len(friends),
            friends=people.tails(self._model.choose_friends(friends, memory.companions)),
            hotspots=np.frombuffer(joined.hotspots, HOTSPOT),
        )
        had_failed = "fit_failed" in person.filter
        forecast = self._model.forecast(person.filter, situation)
        counts["predictions"] += 1
        if not had_failed and "fit_failed" in person.filter:
            counts["failed_fits"] += 1
        memory.when, memory.where = forecast.when[:3], forecast.places.tobytes()
        person.prediction = self._message(user, person, forecast, self._measure(user, history, people))
        return person.prediction

    def _message(
        self, user: str, person: Person, forecast: Forecast, predictability: Predictability
    ) -> Prediction:
        return {
            "user_id": user,
            "seq": person.memory.seq,
            "as_of": iso(person.memory.at),
            "meeting_id": person.memory.meeting_id,
            "model": self._settings.model,
            "weights": self._weights.version,
            "when": when_message(forecast.when),
            "where": self._where(forecast),
            "with": [
                {"user_id": friend, "probability": round(share, 4)} for friend, share in forecast.companions
            ],
            "predictability": predictability,
        }

    def _where(self, forecast: Forecast) -> list[Where]:
        rows = zip(
            self._places.describe_all(forecast.places.tolist()),
            forecast.probabilities.round(5).tolist(),
            forecast.reasons.tolist(),
            strict=True,
        )
        return [
            {
                "place_id": place,
                "lat": lat,
                "lon": lon,
                "name": name,
                "probability": share,
                "reason": REASONS[reason],
            }
            for (place, lat, lon, name), share, reason in rows
        ]


def _forget_friend(user: str, friend: str, people: People) -> None:
    person = people.persons[user]
    person.memory.companions.pop(friend, None)
    if prediction := people.prediction(user):
        others = [companion for companion in prediction["with"] if companion["user_id"] != friend]
        person.prediction = prediction | {"with": others}
