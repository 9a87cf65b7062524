"""Answers a question about a window of time, from all that is known now. It changes nothing."""

from collections.abc import Callable
from math import inf
from typing import NamedTuple

import msgspec

from whenwhere.errors import UnknownPerson, UserError
from whenwhere.forecast.adaptive import AdaptiveModel, Answer
from whenwhere.forecast.asking import MAX_AHEAD_S, Window
from whenwhere.forecast.history import RECORD, place_and_time
from whenwhere.forecast.wording import where_messages, with_message
from whenwhere.messages.outputs import WindowForecast, iso
from whenwhere.places.hotspots import offered
from whenwhere.places.keys import NOWHERE
from whenwhere.places.local_time import utc_offset_s, zone_of
from whenwhere.places.scheme import Places
from whenwhere.predictor.lookups import Lookups
from whenwhere.predictor.occasions import Occasions
from whenwhere.predictor.people import People


class Answerer(NamedTuple):
    people: People
    lookups: Lookups
    places: Places
    model: AdaptiveModel
    hotspots_near: Callable[[int], bytes]

    def ask(self, user: str, friend: str | None, start: float, end: float, now: float) -> WindowForecast:
        if end <= start:
            raise UserError("The window must end after it starts.")
        now = start if now == -inf else now
        if not now < end <= now + MAX_AHEAD_S:
            raise UserError(f"The window must end within a year after now, which is {iso(round(now))}.")
        window = Window(max(start, now), end)
        message: WindowForecast = {
            "user_id": user,
            "friend_id": friend,
            "from": iso(window.start),
            "to": iso(end),
            "probability": 0.0,
            "where": [],
            "with": [],
        }
        if answer := self.answer(user, friend, window, now):
            message["probability"], message["with"] = round(answer.probability, 5), with_message(answer.forecast)
            [listed] = where_messages([answer.forecast], [now], self.places, self.lookups.names)
            message["where"] = msgspec.to_builtins(listed)
        return message

    def answer(self, user: str, friend: str | None, window: Window, now: float) -> Answer | None:
        """None if they have no such friend, and so cannot meet."""
        people, history = self.people, self.people.peek(user)
        if not (len(history) or self.lookups.friend_lists[user]):
            raise UnknownPerson
        friends = self.lookups.friends(user, window.start)
        if not friends or (friend is not None and friend not in friends):
            return None
        hotspots = offered(self.hotspots_near(int(history[-1]["place"]))) if len(history) else b""
        # Records of this very second count too.
        situation = Occasions(self.lookups, people, self.model).between_meetings(
            user, now + 1, friends, history, hotspots
        )
        if friend is not None and friend not in situation.friends.ids:
            situation.friends = people.friends([*situation.friends.ids, friend], now + 1)
        if not len(history) and (log := max(situation.friends.logs, key=len)):
            situation.zone = zone_of(place_and_time(bytes(log[-RECORD.itemsize :]))[0])
            situation.offset_s = utc_offset_s(now, situation.zone)
        answer = self.model.answer(situation, window, friend)
        [forecast] = self.lookups.discreet([answer.forecast.without([NOWHERE])], [situation])
        return answer._replace(forecast=forecast)
