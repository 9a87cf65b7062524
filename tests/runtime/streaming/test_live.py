"""Check-ins dated now, as they really come."""

import json
import subprocess
import time

from confluent_kafka import Producer

from tests.support.service import check_in_message, friendship_message, wait_until
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import iso
from whenwhere.predictor.occasions import NOTICE_S
from whenwhere.runtime.storage.people import MAX_TRAIL


def here(user, ago_s=0, lat=30.0):
    return check_in_message(time.time() - ago_s, user, lat, -97.0)


def test_two_check_ins_on_a_quiet_topic_are_answered_and_state_is_readable(service, redis_server):
    service.start_worker().wait_ready()
    ids = ["a}:{b", " 東京 007"]
    service.produce("friendships", [friendship_message(*ids)])
    service.produce("checkins", map(here, ids))
    service.wait_done()
    predictions = dict(service.records("predictions"))
    assert sorted(predictions) == sorted(ids)
    for user in ids:
        assert service.person(user)["prediction"] == predictions[user]
        assert service.person(user)["predictability"]["visits"] == 1
    words = ["redis-cli", "-p", str(redis_server.port), "HGETALL", f"{service.key_prefix}:user:{{{ids[0]}}}"]
    lines = subprocess.run(words, capture_output=True, text=True, check=True).stdout.splitlines()
    assert {"prediction", "filter", "predictability"} <= set(lines[::2])
    assert all(json.loads(value) for value in lines[1::2])


def test_friendships_begin_and_end_while_the_service_runs(service):
    service.start_worker().wait_ready()
    for lat, active in [(30, None), (31, True), (32, False)]:
        service.produce("friendships", [] if active is None else [friendship_message("a", "b", active)])
        service.produce("checkins", [here("a", lat=lat), here("b", lat=lat)])
        service.wait_done()
    assert [meeting["lat"] for meeting in service.messages("meetings")] == [31]


def test_bad_messages_are_rejected_with_their_cause_and_stop_nothing(service):
    worker = service.start_worker(log_level="debug").wait_ready()
    bad = {
        "empty": None,
        "not_json": b"\xff\xfe",
        "too_large": b"[" * 500_000,
        "position": here("a", lat=97.654321),
        "future": here("a", ago_s=-600),
        "field": {"lat": 1},
    }
    service.produce("friendships", [b"nonsense", friendship_message("a", "b")])
    service.produce("erasures", [b"{"])
    service.produce("checkins", [here("a", lat=30.654321), *bad.values(), here("b", lat=30.654321)], partition=3)
    service.wait_done()
    rejected = service.messages("rejected")
    assert sorted(message["cause"] for message in rejected) == sorted([*bad, "not_json", "not_json"])
    [future] = [message for message in rejected if message["cause"] == "future"]
    assert future["source"] == {"topic": f"{service.topic_prefix}checkins", "partition": 3, "offset": 5}
    assert len(service.messages("predictions")) == 2
    assert json.loads(service.command("status", "--json").stdout)["rejected"]["not_json"] == 3
    assert ".654321" not in worker.log.read_text()


def test_aborted_transactions_do_not_count(service):
    service.start_worker().wait_ready()
    service.produce("friendships", [friendship_message("a", friend) for friend in "bc"])
    producer = Producer(service.kafka_config | {"transactional.id": service.key_prefix})
    producer.init_transactions()
    for user, finish in [("a", "commit"), ("b", "abort"), ("c", "commit")]:
        producer.begin_transaction()
        producer.produce(f"{service.topic_prefix}checkins", json.dumps(here(user)), partition=0)
        producer.flush()
        getattr(producer, f"{finish}_transaction")()
    wait_until(lambda: service.person("c"), "the last check-in")
    service.wait_done()
    assert sorted(dict(service.records("predictions"))) == ["a", "c"]


def test_repeats_late_uploads_and_old_history_in_the_live_stream(service):
    service.start_worker().wait_ready()
    service.produce("friendships", [friendship_message("a", friend) for friend in ("b", "old")])
    service.produce("checkins", [here("a", 3000), *(here(user, lat=40) for user in "xyz")])
    service.wait_done()
    late, history = here("b", 2900), [here("old", 86_400 * day) for day in range(3, 3 * MAX_TRAIL)]
    service.produce("checkins", [late, *history, late, history[0]])
    service.wait_done()
    assert sorted(prediction["user_id"] for prediction in service.messages("predictions")) == ["a", "b"]
    assert service.store.counts()["late_check_ins"] == len(history) + 1
    wait_until(lambda: not service.keys("state:*:stale"), "predictability")
    assert [service.person(user)["predictability"]["visits"] for user in ("b", "old")] == [1, len(history)]


def test_a_meeting_too_large_for_one_message_is_reported_in_several(service):
    service.start_worker().wait_ready()
    fans, start = [f"{fan:>256}" for fan in range(3500)], time.time() - 86_400
    crowd = [CheckIn(start, fan, 30.0, -97.0) for fan in fans]
    later = [CheckIn(start + 80_000, user, 40.0, -97.0) for user in "xyz"]
    service.pour([*crowd, CheckIn(start + 1, "star", 30.0, -97.0), *later], [("star", fan) for fan in fans])
    service.wait_done()
    ended = [meeting for meeting in service.messages("meetings") if meeting["status"] == "ended"]
    assert len(ended) > 1
    assert sorted(member["user_id"] for meeting in ended for member in meeting["members"]) == [*fans, "star"]


def test_due_is_sent_by_the_clock_on_a_quiet_stream_and_once_across_a_restart(service):
    due = round(time.time()) + 25
    turns = [due + NOTICE_S - days * 86_400 for days in range(20, 0, -1)]
    service.create_topics(checkins=1, friendships=1)
    service.pour([CheckIn(turn, user, 0.3, 32.6) for turn in turns for user in "ab"], [Friendship("a", "b")])
    first = service.start_worker().wait_ready()

    def last_due():
        return [one for one in service.messages("predictions") if one["as_of"] > iso(due - 60)]

    wait_until(lambda: len(last_due()) == 2, "both to be due")
    assert time.time() > due - 2
    first.stop()
    service.start_worker().wait_ready()
    service.produce("checkins", [here("c")])
    service.wait_done()
    assert [(one["cause"], one["when"]["within"]["24h"] > 0.7) for one in last_due()] == [("due", True)] * 2
