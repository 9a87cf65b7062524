"""The job on Quix Streams, River and Redis. Arguments: BROKER REDIS_URL TOPIC_PREFIX FRIENDS_JSON MESSAGES.

It takes the savings that a practised user would: one DBSTREAM for each square kilometre, asked only when a
friend was there lately; state read from memory; Redis writes pipelined by the thousand. It has no recovery,
late data, intervals or companions.
"""

import json
import pickle
import signal
import sys
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from datetime import UTC, datetime
from math import cos, exp, log, radians
from pathlib import Path

import pyarrow as pa
import redis
from fastmob._core import real_entropy_users
from pydantic import AwareDatetime, BaseModel, Field
from quixstreams import Application
from river.cluster import DBSTREAM
from river.time_series import SNARIMAX

TOGETHER_S = 3600
PIPELINED = 1000


class CheckIn(BaseModel):
    user_id: str = Field(min_length=1)
    time: AwareDatetime
    lat: float = Field(ge=-90, le=90)
    lon: float = Field(ge=-180, le=180)


@dataclass
class Person:
    gaps: SNARIMAX = field(default_factory=lambda: SNARIMAX(p=1, d=0, q=1))
    places: deque = field(default_factory=lambda: deque(maxlen=1000))
    met_at: float | None = None


@dataclass
class Square:
    clusters: DBSTREAM = field(default_factory=lambda: DBSTREAM(100, cleanup_interval=20, minimum_weight=0))
    seen: dict = field(default_factory=dict)


broker, redis_url, prefix, friends_file, messages = sys.argv[1:]
friends, people, squares = defaultdict(set), defaultdict(Person), defaultdict(Square)
for one, other in json.loads(Path(friends_file).read_text()):
    friends[one].add(other)
    friends[other].add(one)
writes = redis.Redis.from_url(redis_url).pipeline(transaction=False)
processed = 0


def process(message):
    global processed
    if not processed:
        print("first message", flush=True)
    check_in = CheckIn.model_validate(message)
    user, at = check_in.user_id, check_in.time.timestamp()
    place = f"{check_in.lat / 3:.3f},{check_in.lon / 3:.3f}"
    people[user].places.append(place)
    writes.rpush(f"history:{user}", f"{at} {place}")
    outputs = []
    if members := newcomers(check_in, at):
        outputs = [{"members": members, "at": at, "place": place}, *(predict(m, at) for m in members)]
    processed += 1
    if processed % PIPELINED == 0:
        writes.execute()
    if processed == int(messages):
        app.stop()
    return outputs


def newcomers(check_in, at):
    """Those whom this check-in brings into a meeting."""
    user, square = check_in.user_id, squares[round(check_in.lat, 2), round(check_in.lon, 2)]
    metres = {"y": check_in.lat * 111_195, "x": check_in.lon * 111_195 * cos(radians(round(check_in.lat, 2)))}
    square.clusters.learn_one(metres)
    square.seen[user] = at, metres
    near = [friend for friend in friends[user] & square.seen.keys() if at - square.seen[friend][0] < TOGETHER_S]
    if not near:
        return []
    cluster = square.clusters.predict_one(metres)
    together = [friend for friend in near if square.clusters.predict_one(square.seen[friend][1]) == cluster]
    return [m for m in [user, *together] if at - (people[m].met_at or 0) > TOGETHER_S] if together else []


def predict(user, at):
    person = people[user]
    if person.met_at:
        person.gaps.learn_one(log((at - person.met_at) / 3600))
    person.met_at = at
    gap_h = exp(min(person.gaps.forecast(1)[0], 9))
    scores = Counter(person.places)
    labels = {place: label for label, place in enumerate(scores)}
    visits = pa.array([labels[place] for place in person.places], pa.uint32())
    scores.update(people[friend].places[-1] for friend in friends[user] if people[friend].places)
    prediction = {
        "user_id": user,
        "when": datetime.fromtimestamp(at + gap_h * 3600, UTC).isoformat(),
        "where": scores.most_common(20),
        "real_entropy": pa.array(real_entropy_users(visits, pa.array([len(visits)], pa.uint64()), False))[0].as_py(),
    }
    writes.hset(f"user:{user}", mapping={"filter": pickle.dumps(person.gaps), "prediction": json.dumps(prediction)})
    writes.ltrim(f"history:{user}", -1000, -1)
    return prediction


app = Application(broker, consumer_group=f"{prefix}quix", auto_offset_reset="earliest", loglevel="WARNING")
meetings, predictions = app.topic(f"{prefix}meetings"), app.topic(f"{prefix}predictions")
stream = app.dataframe(app.topic(f"{prefix}checkins")).apply(process, expand=True)
stream.filter(lambda output: "members" in output).to_topic(meetings)
stream.filter(lambda output: "user_id" in output).to_topic(predictions, key=lambda output: output["user_id"])
app.run()
writes.execute()
print("last message", flush=True)
# Stay until the CPU time has been read.
signal.pause()
