"""Erasure, unfriending, expiry and export, on a running service."""

import json
import time

import pytest
from confluent_kafka import Producer

from tests.support.service import check_in_message, friendship_message, wait_until
from tests.support.traces import everything_stored, holds_position
from whenwhere.messages.inputs import CheckIn, Friendship

GONE = "person-to-forget"
HOME, DOOR = (30.3112345, -97.7312345), (30.2654321, -97.7654321)
"""Where they are alone, and their exact position at a venue that others visit too."""
CAFE = 30.26573, -97.76513


def meet(service, users, ago_s=0, lat=30.0, lon=-97.0, venue=""):
    messages = [check_in_message(time.time() - ago_s, user, lat, lon, venue) for user in users]
    service.produce("checkins", messages, partition=0)
    service.wait_done()


def befriend(service, *pairs, **more):
    service.produce("friendships", [friendship_message(*pair, **more) for pair in pairs])
    service.wait_done()


def rebuild(service, **settings):
    assert {worker.stop() for worker in service.workers} == {0}
    assert service.command("rebuild", "--yes").returncode == 0
    service.start_worker(**settings)
    service.wait_done()


def traces(data):
    found = {"id": GONE.encode() in data, "home": holds_position(data, *HOME, 0.004)}
    return {name for name, is_there in (found | {"door": holds_position(data, *DOOR, 1e-5)}).items() if is_there}


def last_predictions(service):
    return {user: value for user, value in dict(service.records("predictions")).items() if value}


@pytest.mark.parametrize(
    ("model", "places"), [("adaptive", "venues"), ("paper", "cells"), ("adaptive", "stops"), ("paper", "venues")]
)
def test_a_forgotten_person_leaves_no_trace_and_does_not_come_back(service, stops_file, model, places):
    service.settings |= {"model": model} | ({"stops": stops_file} if places == "stops" else {"places": places})
    for worker in [service.start_worker() for _ in range(1 + (places == "cells"))]:
        worker.wait_ready()
    befriend(service, (GONE, "a"), (GONE, "b"), (GONE, "ex"), ("a", "b"))
    befriend(service, (GONE, "b"), active=False, time_s=time.time() + 86_400)
    meet(service, [GONE], 2000, *HOME, "their home")
    meet(service, [GONE, "ex"], ago_s=900, lat=31)
    befriend(service, ("ex", GONE), active=False)
    meet(service, [GONE], 30, *DOOR, "café")
    meet(service, ["a", "b"], 0, *CAFE, "café")
    invalid = [check_in_message(0, GONE, *HOME), f"{GONE},{HOME[0]},{HOME[1]}".encode(), b"someone else's"]
    service.produce("checkins", [*invalid, check_in_message(time.time(), GONE, *HOME, area="abroad")])
    service.wait_done()
    assert traces(everything_stored(service)) == {"id", "home", "door"}

    assert service.command("forget", GONE).stdout == "Erased.\n"
    assert traces(everything_stored(service)) == set()
    assert traces(json.dumps(last := last_predictions(service)).encode()) == set()
    assert last == {user: service.person(user)["prediction"] for user in ("a", "b", "ex")}
    assert [last[user]["cause"] for user in ("a", "b", "ex")] == ["friends"] * 3
    assert b"their home" not in everything_stored(service)
    assert "time of its erasure" in service.command("export", GONE).stderr

    meet(service, [GONE], 600, *HOME)
    before = {topic: service.messages(topic) for topic in ("predictions", "meetings", "rejected")}
    rebuild(service)
    assert traces(everything_stored(service)) == set()
    again = {topic: [one for one in service.messages(topic) if one not in old] for topic, old in before.items()}
    assert traces(json.dumps(again).encode()) == set()
    assert sorted(one["input"] for one in service.messages("rejected")[3:]) == ["", "", "someone else's"]
    assert last_predictions(service) == {user: service.person(user)["prediction"] for user in "ab"}

    befriend(service, (GONE, "b"))
    meet(service, [GONE, "b"], lat=33)
    fresh = service.person(GONE)["prediction"]
    assert (fresh["seq"], fresh["predictability"]["visits"]) == (1, 1)
    predictions = list(filter(None, service.messages("predictions")))
    assert len({prediction["id"] for prediction in predictions}) == len(predictions)


@pytest.mark.parametrize("dated", [False, True])
def test_an_unfriending_on_a_quiet_stream_reaches_redis_and_the_topic_and_puts_off_no_expiry(service, dated):
    service.start_worker(idle_days=2).wait_ready()
    befriend(service, ("a", "b"))
    meet(service, ["a", "b", "loner"], ago_s=30)
    wait_until(lambda: not service.keys("state:*:stale"), "spare-time work")
    expiry = {key: service.redis.pexpiretime(key) for key in service.keys("[ulp]*{*}*")}
    assert [86_400 < at_ms / 1000 - time.time() <= 2 * 86_400 for at_ms in expiry.values()] == [True] * 8

    befriend(service, ("a", "b"), active=False, time_s=time.time() + 1 if dated else None)
    wait_until(lambda: [p["with"] for p in last_predictions(service).values()] == [[], []], "the revisions", 20)
    assert last_predictions(service) == {user: service.person(user)["prediction"] for user in "ab"}
    assert {key: service.redis.pexpiretime(key) for key in expiry} == expiry


def test_after_expiry_a_seq_comes_round_again_but_no_id(service):
    service.start_worker(idle_days=2 / 86_400).wait_ready()
    befriend(service, ("a", "b"))
    for lat in 30, 31:
        meet(service, "ab", lat=lat)
        wait_until(lambda: not service.keys("[ulp]*{*}*"), "both to expire")
    predictions = service.messages("predictions")
    assert ({p["seq"] for p in predictions}, len({p["id"] for p in predictions})) == ({1}, 4)


def test_forget_does_not_claim_an_erasure_that_waits_behind_an_open_transaction(service):
    service.start_worker().wait_ready()
    meet(service, [GONE])
    other = Producer(service.kafka_config | {"transactional.id": service.key_prefix})
    other.init_transactions()
    other.begin_transaction()
    other.produce(f"{service.topic_prefix}erasures", json.dumps({"user_id": "someone"}))
    other.flush()
    assert "queued" in service.command("forget", GONE, "--wait", 1).stdout
    assert service.person(GONE)
    other.abort_transaction()
    wait_until(lambda: not service.person(GONE), "the erasure")


@pytest.mark.parametrize("theirs", [False, True], ids=["created topics", "the operator's topics"])
def test_an_erasure_stamped_early_is_not_undone_by_a_rebuild(service, theirs):
    if theirs:
        service.create_topics(checkins=1, friendships=1, erasures=1)
    service.start_worker().wait_ready()
    meet(service, [GONE, "a"])
    befriend(service, (GONE, "a"))
    service.produce("erasures", [{"user_id": GONE}], timestamp=int(time.time() - 600) * 1000)
    service.wait_done()
    rebuild(service)
    assert service.person("a")
    assert GONE.encode() not in everything_stored(service)


def test_a_prediction_leaves_kafka_when_its_retention_is_over(service):
    """Thirty days are scaled to six seconds, through all of which others are sent to the same partition."""
    service.start_worker(retention_days=6 / 86_400, partitions=1).wait_ready()
    befriend(service, ("idle", "other"), ("a", "b"))
    meet(service, ["idle", "other"])
    sent, lats = time.monotonic(), iter(range(3100, 8000))
    while "idle" in dict(service.records("predictions")):
        assert time.monotonic() - sent < 12
        meet(service, "ab", lat=next(lats) / 100)
    assert time.monotonic() - sent > 5
    assert "a" in dict(service.records("predictions"))


def test_export_gives_all_that_is_stored_of_a_person_and_nobody_elses_position(service):
    service.start_worker(places="venues").wait_ready()
    befriend(service, ("ana", "bo"), ("ana", "ex"))
    befriend(service, ("ana", "ex"), active=False, time_s=1_700_000_000)
    meet(service, ["bo"], 60, *DOOR, "bo's flat")
    meet(service, ["ana"], 0, *CAFE, "café")
    done = service.command("export", "ana")
    found, stored = json.loads(done.stdout), service.person("ana")
    assert all(found[field] == stored[field] for field in ("prediction", "filter", "predictability"))
    assert [(one["venue_id"], one["lat"]) for one in found["check_ins"] + found["meetings"]] == [("café", 30.2657)] * 2
    friendships = [(one["friend_id"], one["active"], one["time"]) for one in found["friendships"]]
    assert friendships == [("bo", True, None), ("ex", True, None), ("ex", False, "2023-11-14T22:13:20Z")]
    assert [one["user_id"] for one in found["companions"]] == ["bo"]
    assert [(one["lat"], one["lon"]) for one in found["recent_positions"]] == [CAFE]
    assert [one["meeting_id"] for one in found["open_meetings"]] == [stored["prediction"]["meeting_id"]]
    assert not holds_position(done.stdout.encode(), *DOOR, 1e-4)
    assert json.loads(service.command("export", "ex").stdout)["friendships"]
    unknown = service.command("export", "nobody")
    assert (unknown.returncode, unknown.stderr) == (1, "Error: Nothing is stored under that id.\n")


def test_a_phone_and_what_is_kept_for_late_uploads_are_exported_and_erased(service):
    start = time.time() - 10 * 3600
    spots = {GONE: HOME, "a": CAFE, "b": CAFE, "c": (31.0, -97.0)}
    fixes = [CheckIn(start + 300 * step, user, *spot) for step in range(100) for user, spot in spots.items()]
    fixes = [one for one in fixes if one.user_id != GONE or one.time < start + 3600]
    service.pour(fixes, [Friendship("a", "b")])
    service.start_worker()
    service.wait_done()
    assert any(GONE.encode() in page for key in service.keys("state:*:past") for page in service.redis.hvals(key))
    exported = json.loads(service.command("export", GONE).stdout)
    assert [visit["by_phone"] for visit in exported["check_ins"]] == [True]
    assert {round(one["lat"], 5) for one in exported["recent_positions"]} == {round(HOME[0], 5)}
    assert service.command("forget", GONE).stdout == "Erased.\n"
    assert traces(everything_stored(service)) == set()
