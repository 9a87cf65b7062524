"""The read API. Each endpoint is a model of its parameters, whose `answer` reads Redis."""

from typing import ClassVar, NamedTuple

from aiokafka import TopicPartition
from pydantic import BaseModel, ConfigDict, Field

from whenwhere.messages.inputs import MAX_ID_LENGTH
from whenwhere.messages.outputs import WindowForecast
from whenwhere.places.scheme import Places
from whenwhere.runtime.client.status import Span, Status, input_spans, read_status
from whenwhere.runtime.storage.paging import CURSOR_PATTERN
from whenwhere.runtime.storage.store import Store
from whenwhere.runtime.streaming.topics import Topics
from whenwhere.settings import WorkerSettings
from whenwhere.web.errors import Refusal
from whenwhere.web.queries.forecast import forecast
from whenwhere.web.queries.friends import PersonFriends, friends
from whenwhere.web.queries.groups import LatestCheckIns, OpenMeetings, latest_check_ins, open_meetings
from whenwhere.web.queries.now import MOMENTS, resolve
from whenwhere.web.queries.person import PersonState, person_state
from whenwhere.web.queries.predicted_places import PredictedPlaces, predicted_places
from whenwhere.web.queries.recent_meetings import MESSAGES_READ, RecentMeetings, recent_meetings
from whenwhere.web.queries.routines import PersonRoutines, routines
from whenwhere.web.queries.whereabouts import Whereabouts, whereabouts
from whenwhere.web.topics import KafkaReading, TopicTail


class Sources(NamedTuple):
    store: Store
    scheme: Places
    settings: WorkerSettings
    spans: KafkaReading[dict[TopicPartition, Span]]
    meetings: KafkaReading[list[bytes]]

    @classmethod
    def of(cls, settings: WorkerSettings, store: Store, scheme: Places) -> Sources:
        meetings = TopicTail(Topics(settings).meetings, MESSAGES_READ)
        return cls(store, scheme, settings, KafkaReading(settings, input_spans), KafkaReading(settings, meetings.read))

    def places(self) -> Places:
        """Made anew, as its cache of venues is for one thread and would outlive a rebuild."""
        return self.scheme.reading(self.store.read)


class Endpoint(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True)

    path: ClassVar[str]

    @classmethod
    def media_type(cls) -> str:
        return "application/geo+json" if cls.path.endswith(".geojson") else "application/json"

    async def prepare(self, sources: Sources) -> None:
        """What must be done on the event loop before `answer`, which runs in a thread."""

    def answer(self, sources: Sources) -> object:
        raise NotImplementedError


class _OfPerson(Endpoint):
    # Not part of the path, where clients would resolve the ids "." and ".." away however they were escaped.
    user_id: str = Field(min_length=1, max_length=MAX_ID_LENGTH)
    """Exactly as in their check-ins."""


class _AsOf(Endpoint):
    now: str = Field(default="clock", description=f"{MOMENTS}.")


class _Paged(Endpoint):
    limit: int = Field(default=1000, ge=1, le=5000)
    """About how many to read. As with Redis's SCAN, a page may be somewhat longer, or shorter."""
    cursor: str | None = Field(default=None, pattern=CURSOR_PATTERN)
    """The `next` of the page before."""


class GetPerson(_AsOf, _OfPerson):
    """A person's state, and their next meeting given that there has been none up to now."""

    path = "/api/person"

    def answer(self, sources: Sources) -> PersonState:
        return person_state(sources.store, self.user_id, resolve(self.now, sources.store))


class GetForecast(_OfPerson):
    """The chance that a person meets anyone, or one friend, in a window; and if they do, where and with whom."""

    path = "/api/forecast"
    start: str = Field(alias="from", description=f"{MOMENTS}.")
    end: str = Field(alias="to", description="The same, at most a year from now.")
    friend_id: str | None = Field(default=None, min_length=1, max_length=MAX_ID_LENGTH)
    """For anyone who is not their friend, the chance is zero."""

    def answer(self, sources: Sources) -> WindowForecast:
        start, end = (resolve(moment, sources.store) for moment in (self.start, self.end))
        return forecast(sources.store, sources.places(), sources.settings, self.user_id, self.friend_id, start, end)


class GetWhereabouts(_OfPerson):
    """A person's most likely places at a time."""

    path = "/api/person/whereabouts"
    time: str = Field(default="clock", description=f"{MOMENTS}.")

    def answer(self, sources: Sources) -> Whereabouts:
        return whereabouts(sources.store, sources.places(), self.user_id, resolve(self.time, sources.store))


class GetPredictedPlaces(_OfPerson):
    """The likely places of a person's next meeting."""

    path = "/api/person/places.geojson"

    def answer(self, sources: Sources) -> PredictedPlaces:
        return predicted_places(sources.store, self.user_id)


class GetRoutines(_AsOf, _OfPerson):
    """The meetings of a person that recur at one place and local time."""

    path = "/api/person/routines"

    def answer(self, sources: Sources) -> PersonRoutines:
        now = resolve(self.now, sources.store)
        return routines(sources.store, sources.places(), sources.settings, self.user_id, now)


class GetFriends(_AsOf, _OfPerson):
    """A person's friends."""

    path = "/api/person/friends"

    def answer(self, sources: Sources) -> PersonFriends:
        return friends(sources.store, self.user_id, resolve(self.now, sources.store))


class GetMeetings(_Paged, _AsOf):
    """The open meetings."""

    path = "/api/meetings.geojson"

    def answer(self, sources: Sources) -> OpenMeetings:
        now = resolve(self.now, sources.store)
        return open_meetings(sources.store, sources.places(), now, self.limit, self.cursor)


class GetRecentMeetings(Endpoint):
    """The latest few hundred meetings, open or over, from the `meetings` topic."""

    path = "/api/meetings/recent.geojson"

    async def prepare(self, sources: Sources) -> None:
        await sources.meetings.refresh()

    def answer(self, sources: Sources) -> RecentMeetings:
        if (messages := sources.meetings.latest) is None:
            raise Refusal(503, "This worker cannot read the meetings topic: Kafka is down, or gives it no right to.")
        return recent_meetings(sources.store, sources.settings, messages)


class GetCheckIns(_Paged):
    """The latest check-in of everyone who is out."""

    path = "/api/check-ins.geojson"

    def answer(self, sources: Sources) -> LatestCheckIns:
        return latest_check_ins(sources.store, self.limit, self.cursor)


class GetStatus(Endpoint):
    """Stream time, lag, counts and running accuracy. `lag` is empty while Kafka cannot be reached."""

    path = "/api/status"

    async def prepare(self, sources: Sources) -> None:
        await sources.spans.refresh()

    def answer(self, sources: Sources) -> Status:
        return read_status(sources.store, sources.spans.latest or {})


ENDPOINTS: tuple[type[Endpoint], ...] = (
    GetPerson,
    GetForecast,
    GetWhereabouts,
    GetPredictedPlaces,
    GetRoutines,
    GetFriends,
    GetMeetings,
    GetRecentMeetings,
    GetCheckIns,
    GetStatus,
)
