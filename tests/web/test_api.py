import json
import os
import pty
import re
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from urllib.parse import parse_qsl

import h3
import jsonschema
import openapi_spec_validator
import pytest
from msgspec.structs import astuple, replace

from tests.support import town
from tests.support.servers import free_port
from tests.support.service import COMMAND, Service, wait_until
from tests.support.web import web_server
from whenwhere import Engine
from whenwhere.messages.inputs import CheckIn
from whenwhere.messages.outputs import iso
from whenwhere.web import endpoints

LAST_LUNCH = town.at(town.DAYS, 13.1)


def seconds(text):
    return datetime.fromisoformat(text).timestamp()


def properties(collection):
    return [feature["properties"] for feature in collection["features"]]


def test_at_the_last_meeting_the_answer_is_the_published_prediction(service, worker):
    published = [message for message in service.messages("predictions") if message["user_id"] == "ann"][-1]
    state = worker.get("/api/person", user_id="ann", now=published["as_of"])
    assert state["prediction"] == published
    assert state["filter"] == service.person("ann")["filter"]
    assert state["time_zone"] == "Europe/Paris"
    lunches = [iso(town.at(day, 13.1)) for day in range(town.DAYS + 1)]
    assert [meeting["time"] for meeting in state["recent_meetings"]] == lunches[-20:]


@pytest.mark.parametrize("waited_s", [0.4, 3600, 86_400, 30 * 86_400, 2e9])
def test_the_next_meeting_is_never_in_the_past(worker, waited_s):
    when = worker.get("/api/person", user_id="ann", now=LAST_LUNCH + waited_s)["prediction"]["when"]
    assert LAST_LUNCH + waited_s <= seconds(when["p10"]) <= seconds(when["time"]) <= seconds(when["p90"])


def test_now_is_the_clock_unless_another_time_is_asked_for(worker):
    before = time.time()
    state = worker.get("/api/person", user_id="ann")
    assert before <= seconds(state["now"]) <= seconds(state["prediction"]["when"]["time"])
    assert seconds(state["now"]) <= time.time() + 1
    assert worker.get("/api/person", user_id="ann", now="stream")["now"] == iso(town.END)
    assert worker.get("/api/person", user_id="ann", now="2024-05-01T02:00+02:00")["now"] == "2024-05-01T00:00:00Z"
    assert worker.get("/api/person", user_id="ann", now="2020-01-01T00:00Z")["now"] == iso(LAST_LUNCH)


def test_someone_who_has_met_nobody_has_state_but_no_prediction(worker):
    state = worker.get("/api/person", user_id="loner")
    assert (state["prediction"], state["filter"], state["predictability"]["visits"]) == (None, None, 1)
    assert worker.get("/api/person/places.geojson", user_id="loner")["features"] == []


def test_any_id_is_answered_by_a_server_that_holds_no_partition(serve):
    with serve() as other:
        for user in town.ODD_IDS:
            assert other.get("/api/person", user_id=user)["prediction"]["user_id"] == user


@pytest.mark.parametrize(
    ("day", "hour", "place"), [(30, 9, town.OFFICE), (30, 14, town.CAFE), (30, 23, town.HOME), (33, 8, town.PARK)]
)
def test_whereabouts_follow_the_week(worker, day, hour, place):
    places = worker.get("/api/person/whereabouts", user_id="ann", time=town.at(day, hour))["places"]
    assert places[0]["place_id"] == h3.latlng_to_cell(*place, 9)
    assert sum(place["share"] for place in places) == pytest.approx(1, abs=1e-3)


def test_predicted_places_are_geojson_with_longitude_first(service, worker):
    answer = worker.ask("/api/person/places.geojson", user_id="ann")
    where = service.person("ann")["prediction"]["where"]
    assert answer.headers["Content-Type"] == "application/geo+json"
    assert [place["place_id"] for place in properties(answer.json)] == [place["place_id"] for place in where]
    assert answer.json["features"][0]["geometry"]["coordinates"] == pytest.approx(town.CAFE[::-1], abs=0.003)


def test_open_meetings_list_their_members_until_they_close(worker):
    [meeting] = properties(worker.get("/api/meetings.geojson", now="stream"))
    assert sorted(member["user_id"] for member in meeting["members"]) == sorted(town.ODD_IDS)
    assert worker.get("/api/meetings.geojson", now=seconds(meeting["closes"]) + 1)["features"] == []
    assert worker.get("/api/meetings.geojson")["features"] == []


def test_recent_meetings_are_the_topics_each_once_and_newest_first(service, worker):
    ended = [message for message in service.messages("meetings") if message["status"] == "ended"]
    [latest, *earlier] = properties(worker.get("/api/meetings/recent.geojson"))
    assert (latest["end"], [member["user_id"] for member in latest["members"]]) == (None, town.ODD_IDS)
    ended.sort(key=lambda message: message["start"], reverse=True)
    assert earlier == [{name: message[name] for name in latest} for message in ended]


def test_recent_meetings_keep_to_the_end_of_a_growing_topic(kafka, redis_server, tmp_path, monkeypatch):
    def message(number, status="started"):
        place = {"lat": 1, "lon": 2, "place_id": "p", "name": None, "category": None}
        times = {"start": iso(town.END + number), "end": None}
        return {"meeting_id": str(number), "status": status, **times, **place, "members": []}

    def listed():
        return [meeting["meeting_id"] for meeting in properties(server.get("/api/meetings/recent.geojson"))]

    monkeypatch.setattr(endpoints, "MESSAGES_READ", 4)
    with Service(kafka.address, redis_server.url, tmp_path) as idle, web_server(idle.settings) as server:
        assert listed() == []
        idle.create_topics(meetings=1)
        idle.produce("meetings", [message(number) for number in range(6)])
        wait_until(lambda: listed() == ["5", "4", "3", "2"], "the last four")
        idle.produce("meetings", [message(0, "joined"), {"other": 1}, message(6)])
        wait_until(lambda: listed() == ["6", "5"], "those that are whole")


def test_a_daily_lunch_is_a_routine_at_its_local_time(worker):
    [routine] = worker.get("/api/person/routines", user_id="ann", now="stream")["routines"]
    assert (len(routine["days"]), routine["every_weeks"], routine["local_time"]) == (7, 1, "13:06")
    assert (routine["name"], routine["next"]) == ("Paris", iso(town.at(town.DAYS + 1, 13.1)))
    assert routine["probability"] > 0.7
    assert worker.get("/api/person/routines", user_id="ann")["routines"] == []


def test_weekly_and_fortnightly_routines_fall_on_their_local_days(kafka, redis_server, tmp_path):
    # Friday's began before midnight and have moved past it, but for the last.
    fridays = [(town.at(4 + 7 * week, 23.9 if week == 9 else 24.5), town.PARK) for week in range(10)]
    tuesdays = [(town.at(1 + 14 * turn, 19), town.CAFE) for turn in range(5)]
    with Service(kafka.address, redis_server.url, tmp_path, partitions=1) as service:
        rows = [CheckIn(time, user, *at) for time, at in sorted(fridays + tuesdays) for user in ("ann", "bob")]
        service.pour(rows, [("ann", "bob")])
        service.start_worker().wait_ready()
        service.wait_done()
        with web_server(service.settings) as server:
            found = server.get("/api/person/routines", user_id="ann", now=town.at(69, 12))["routines"]
    assert {(*one["days"], one["every_weeks"], one["local_time"][:2]) for one in found} == {
        ("Sat", 1, "00"),
        ("Tue", 2, "19"),
    }


def test_friends_are_listed(worker):
    assert worker.get("/api/person/friends", user_id="007")["friends"] == ["50%+&=#?", "7"]
    assert worker.get("/api/person/friends", user_id="loner")["friends"] == []


def test_latest_check_ins_are_those_of_the_people_who_are_out(worker):
    expected = {one.user_id: iso(one.time) for one in town.check_ins() if one.time > town.END - 3600}
    assert {row["user_id"]: row["time"] for row in properties(worker.get("/api/check-ins.geojson"))} == expected


def test_status_is_what_the_command_prints(service, worker):
    status = worker.get("/api/status")
    assert status.items() <= json.loads(service.command("status", "--json").stdout).items()
    assert status["counts"]["check_ins"] == len(town.check_ins())
    assert set(status["lag"].values()) == {0}


def test_status_counts_unread_messages_as_lag(kafka, redis_server, tmp_path):
    with Service(kafka.address, redis_server.url, tmp_path) as idle, web_server(idle.settings) as server:
        idle.create_topics(checkins=2)
        idle.pour(town.check_ins()[:7])
        assert server.get("/api/status")["lag"] == {f"{idle.topic_prefix}checkins": 7}
        assert server.get("/api/meetings.geojson")["features"] == []
        assert "no stream time" in server.ask("/api/meetings.geojson", now="stream").json["error"]


def test_every_answer_fits_the_valid_description(worker):
    description = worker.get("/api/openapi.json")
    openapi_spec_validator.validate(description)
    assert len(description["paths"]) == 10
    for path, item in description["paths"].items():
        names = {parameter["name"] for parameter in item["get"]["parameters"]}
        for user in "ann", "loner", "nobody", "":
            given = {"user_id": user, "now": "stream", "from": town.END, "to": town.END + 86_400}
            query = {name: value for name, value in given.items() if name in names}
            answer = worker.ask(path, **query)
            content = item["get"]["responses"][str(answer.status)]["content"][answer.headers.get_content_type()]
            jsonschema.validate(answer.json, content["schema"] | {"components": description["components"]})


@pytest.mark.parametrize(
    ("path", "query", "status", "cause"),
    [
        ("/api/person", {}, 400, "user_id"),
        ("/api/person", {"user_id": "x" * 257}, 400, "256"),
        ("/api/person", {"user_id": "ann", "nwo": "stream"}, 400, "nwo"),
        ("/api/person", {"user_id": "ann", "now": "2024-05-01T00:00"}, 400, "offset"),
        ("/api/person", {"user_id": "ann", "now": "nan"}, 400, "ISO 8601"),
        ("/api/person", {"user_id": "ann", "now": "9999-01-01T00:00Z"}, 400, "2100"),
        ("/api/person", {"user_id": "an*"}, 404, "Nothing is stored"),
        ("/api/person/whereabouts", {"user_id": "nobody"}, 404, "Nothing is stored"),
        ("/api/person/places.geojson", {"user_id": "nobody"}, 404, "Nothing is stored"),
        ("/api/person/routines", {"user_id": "nobody"}, 404, "Nothing is stored"),
        ("/api/person/friends", {"user_id": "nobody"}, 404, "Nothing is stored"),
        ("/surroundings.json", {"positions": "[[91,0]]"}, 400, "90"),
        ("/surroundings.json", {"positions": "[[NaN,0]]"}, 400, "positions"),
        ("/towns.json", {"south": 0}, 400, "west"),
        ("/api/meetings.geojson", {"limit": 5001}, 400, "limit"),
        ("/api/meetings.geojson", {"cursor": "next"}, 400, "cursor"),
        ("/api/people", {}, 404, "openapi.json"),
    ],
)
def test_a_bad_question_is_told_its_cause(worker, path, query, status, cause):
    answer = worker.ask(path, **query)
    assert answer.status == status
    assert cause in answer.json["error"]


def test_the_manuals_examples_work(worker, pytestconfig):
    manual = (pytestconfig.rootpath / "docs" / "api.md").read_text()
    examples = re.findall(
        r"^curl 'http://127.0.0.1:6066(\S+)\?(\S+)'",
        manual.replace("=42", "=ann").replace("=2027-06", "=2024-06"),
        re.M,
    )
    assert [worker.ask(path, **dict(parse_qsl(query))).status for path, query in examples] == [200] * 4
    assert all(f"`{path}`" in manual for path in worker.get("/api/openapi.json")["paths"])


def test_without_redis_reads_fail_plainly_and_probes_answer(serve):
    with serve(redis=f"redis://127.0.0.1:{free_port()}/0") as server:
        assert server.ask("/api/person", user_id="ann").status == 503
        assert server.ask("/healthz").status == 200


def test_a_slow_read_does_not_hold_up_the_event_loop(serve, monkeypatch):
    began, released = threading.Event(), threading.Event()
    monkeypatch.setattr(endpoints, "person_state", lambda *_: began.set() or released.wait(30))
    with serve() as server, ThreadPoolExecutor() as pool:
        slow = pool.submit(server.get, "/api/person", user_id="ann")
        began.wait(30)
        assert server.ask("/healthz").status == 200
        released.set()
        assert slow.result() is True


def test_without_kafka_status_lacks_only_the_lag(serve):
    with serve(kafka=f"127.0.0.1:{free_port()}") as server:
        status = server.get("/api/status")
    assert (status["lag"], status["stream_time"]) == ({}, iso(town.END))


def test_the_stored_model_and_venues_are_used(kafka, redis_server, tmp_path):
    with Service(kafka.address, redis_server.url, tmp_path, partitions=1, places="venues") as service:
        service.create_topics(checkins=1, friendships=1)
        lunches = [replace(row, venue_id="café") for row in town.check_ins() if (row.lat, row.lon) == town.CAFE]
        service.pour(lunches[:6], town.friendships())
        service.start_worker(model="paper").wait_ready()
        service.wait_done()
        with web_server(service.settings) as server:
            now = town.at(10, 0)
            when = server.get("/api/person", user_id="ann", now=now)["prediction"]["when"]
            assert when == {"time": iso(now + 86_400), "p10": None, "p90": None, "within": None}
            assert server.get("/api/person/whereabouts", user_id="ann")["places"][0]["place_id"] == "café"
            assert service.command("forget", "ann").stdout == "Erased.\n"
            assert server.ask("/api/person", user_id="ann").status == 404
            assert '"ann"' not in server.ask("/api/meetings.geojson", now=town.at(0, 0)).text


def test_piped_inspect_prints_what_the_api_answers(service, worker):
    printed = service.command("inspect", "a/b", "--now", "stream").stdout
    assert json.loads(printed) == worker.get("/api/person", user_id="a/b", now="stream")


def test_inspect_is_a_summary_on_a_terminal(service):
    screen, terminal = pty.openpty()
    subprocess.run([*COMMAND, "inspect", "ann"], env=service.env(), stdout=terminal, check=True)
    shown = os.read(screen, 4096).decode()
    os.close(screen)
    os.close(terminal)
    assert f"29, the last at {iso(LAST_LUNCH)}" in shown
    assert "Paris at 48.85" in shown


@pytest.mark.parametrize(("user", "cause"), [("nobody", "Nothing is stored"), ("\udcff", "user_id")])
def test_inspect_fails_in_one_line(service, user, cause):
    result = service.command("inspect", user)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert cause in line


@pytest.mark.parametrize(
    ("user", "friend"), [("ann", None), ("ann", "bob"), ("ann", "7"), ("7", None), ("loner", None)]
)
def test_a_window_is_answered_as_the_engine_answers_it(worker, user, friend):
    engine, window = Engine(), (town.at(town.DAYS + 1, 12), town.at(town.DAYS + 1, 14))
    engine.befriend([{"user_id": one.user_id, "friend_id": one.friend_id} for one in town.friendships()])
    engine.feed([dict(zip(("time", "user_id", "lat", "lon"), astuple(one), strict=False)) for one in town.check_ins()])
    query = {"user_id": user, "from": iso(window[0]), "to": window[1]} | ({"friend_id": friend} if friend else {})
    answer = worker.get("/api/forecast", **query)
    assert answer == engine.forecast(user, *window, friend)
    assert (answer["probability"] > 0.7) == (user == "ann" and friend != "7")


@pytest.mark.parametrize(
    ("query", "status", "words"),
    [
        ({"user_id": "nobody"}, 404, "Nothing is stored"),
        ({"to": "Friday"}, 400, "ISO 8601"),
        ({"to": town.END - 1}, 400, "must end after it starts"),
        ({"to": 4e9}, 400, "within a year"),
    ],
)
def test_a_bad_window_is_told_its_cause(worker, query, status, words):
    answer = worker.ask("/api/forecast", **{"user_id": "ann", "from": town.END, "to": town.END + 3600} | query)
    assert (answer.status, words in answer.json["error"]) == (status, True)
