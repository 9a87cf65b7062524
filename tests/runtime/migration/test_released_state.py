"""State that the released version itself wrote, with work in flight."""

import asyncio
import json
from pathlib import Path
from unittest.mock import patch

import pytest
from confluent_kafka.admin import ConfigResource

from tests.support.equality import Expected, simulated
from tests.support.scenes import HOUR, all_friends, at
from tests.support.service import wait_until
from tests.support.traces import everything_stored, holds_position
from whenwhere.forecast.weights import load_weights
from whenwhere.messages.inputs import Friendship
from whenwhere.offline.places import places_of
from whenwhere.runtime.migration import steps
from whenwhere.settings import WorkerSettings

STALLED = """
import runpy
from whenwhere.streaming import detector_stage, intake_stage, predictor_stage
async def stalled(self): return 1.0
intake_stage.MAX_ROUNDS_WAITING = 100
predictor_stage.PredictorStage.step = {} = stalled
runpy.run_module("whenwhere", run_name="__main__")
"""


def format_1_count(service, name):
    return int(service.redis.hget(f"{service.key_prefix}:state:counts", name) or 0)


def format_1_is_done(service, check_ins):
    parcels = [
        f"{service.key_prefix}:state:{kind}:{stage}"
        for kind in ("parcels", "outbox")
        for stage in ("detect", "predict")
    ]
    return format_1_count(service, "check_ins") == check_ins and not service.redis.exists(*parcels)


def stop(worker):
    assert worker.stop() == 0


def migrate(service):
    done = service.command("migrate")
    assert (done.returncode, done.stdout.splitlines()[-1:]) == (0, ["The stored state is current."]), done.stderr
    return done.stdout


def interrupt_each_step(service):
    """Each does all its work, and fails before it is noted as done."""
    settings = WorkerSettings(**service.settings)
    for name, step in dict(steps.STEPS).items():

        async def failing(work, step=step):
            await step(work)
            raise InterruptedError

        with patch.dict(steps.STEPS, {name: failing}), pytest.raises(InterruptedError):
            asyncio.run(steps.migrate(settings, service.store, places_of(settings), print))


@pytest.mark.parametrize(("places", "interrupted"), [("cells", False), ("venues", True)])
def test_a_service_carries_on_as_if_it_had_always_run_this_version(service, format_1_command, places, interrupted):
    service.settings["places"] = places
    check_ins, friendships = simulated(150, 12, cities=3, areas=True)
    friendships += [Friendship(a, b, False, check_ins[-100].time) for a, b, *_ in friendships[::5]]
    cuts = [
        next(i for i in range(len(check_ins) * n // 10, 10**6) if check_ins[i - 1].time < check_ins[i].time)
        for n in (5, 6, 7)
    ]
    service.pour(check_ins[: cuts[0]], friendships)
    old = service.start_worker(format_1_command)
    wait_until(lambda: format_1_is_done(service, cuts[0]), "the released worker")
    stop(old)
    for stage, start, end in ("_", *cuts[:2]), ("detector_stage.DetectorStage.step", *cuts[1:]):
        service.pour(check_ins[start:end])
        old = service.start_worker([*format_1_command[:3], "-c", STALLED.format(stage)])
        wait_until(lambda end=end: format_1_count(service, "check_ins") == end, "the released worker")
        if stage == "_":
            wait_until(lambda: not service.redis.exists(f"{service.key_prefix}:state:parcels:detect"), "its detector")
        stop(old)
    assert all(service.redis.hlen(f"{service.key_prefix}:state:parcels:{stage}") for stage in ("detect", "predict"))
    keys, expiry = service.store.keys, {}
    for key in service.keys("*{*}"):
        user = key.decode().partition("{")[2][:-1]
        has_met = service.redis.type(key) == b"hash" and service.redis.hexists(key, "memory")
        heirs = [keys.log(user)] if b":history:" in key else [key, *[keys.person(user)] * has_met]
        expiry |= dict.fromkeys(heirs, service.redis.pexpiretime(key))

    if interrupted:
        interrupt_each_step(service)
    assert "run `whenwhere migrate`" in service.command("worker").stderr
    migrate(service)
    assert {key: service.redis.pexpiretime(key) for key in expiry} == expiry
    stored = everything_stored(service)
    assert "Step" not in migrate(service)
    assert sorted(everything_stored(service).split(b"\n")) == sorted(stored.split(b"\n"))

    service.pour(check_ins[cuts[2] :])
    service.start_worker()
    service.wait_done()
    expected = Expected(check_ins, friendships, places=places)
    found = [{"name": None, "category": None} | meeting for meeting in service.messages("meetings")]
    assert sorted(found, key=in_one_order) == sorted(expected.meetings, key=in_one_order)
    last = dict(service.records("predictions"))
    wanted = {prediction["user_id"]: prediction for prediction in expected.predictions}
    for user, prediction in wanted.items():
        found = service.person(user)
        assert all(found["prediction"][field] == prediction[field] for field in ("seq", "meeting_id", "predictability"))
        assert found["filter"]["gaps"] == expected.filters[user]["gaps"]
        last[user]["where"] = [{"category": None} | place for place in last[user]["where"]]
        assert all(last[user][field] == found["prediction"][field] for field in ("seq", "when", "where", "with"))
        # The weights have learned only since the upgrade, so of many companions they may list other ones.
        listed = [{one["user_id"] for one in message["with"]} for message in (last[user], prediction)]
        assert listed[0] == listed[1] or len(listed[0]) == len(listed[1]) == 5
    asked = service.admin.describe_configs([ConfigResource("topic", f"{service.topic_prefix}predictions")])
    [config] = [future.result() for future in asked.values()]
    assert (config["cleanup.policy"].value, config["retention.ms"].value) == ("delete", str(30 * 24 * HOUR * 1000))


def test_what_the_released_version_gave_away_is_taken_back(service, format_1_command):
    service.settings["places"] = "venues"
    gone_home = at(0, "gone", 7000.3, venue="the erased one's home")
    nights = [at(day * 24 * HOUR, user, 90, venue="home") for day, user in enumerate(["x", "y", *["friend"] * 4], 1)]
    last_night = [at(144 * HOUR + 60, user, venue="café") for user in ("ex", "gone", "me")]
    service.pour([gone_home, *nights, *last_night], all_friends(["me", "friend", "ex", "gone"]))
    old = service.start_worker(format_1_command)
    wait_until(lambda: format_1_is_done(service, 10), "the released worker")
    service.pour([], [("me", "ex", False)])
    service.produce("erasures", [{"user_id": "gone"}])
    wait_until(lambda: format_1_count(service, "erasures") and format_1_is_done(service, 10), "the erasure")
    stop(old)
    before = dict(service.records("predictions"))["me"]
    assert {one["place_id"] for one in before["where"]} == {"café", "home"}
    assert {one["user_id"] for one in before["with"]} == {"friend", "ex", "gone"}
    assert holds_position(everything_stored(service), gone_home.lat, gone_home.lon, 1e-5)

    migrate(service)
    after = dict(service.records("predictions"))["me"]
    assert after == service.person("me")["prediction"]
    assert [one["place_id"] for one in after["where"]] == ["café"]
    assert (after["revision"], [one["user_id"] for one in after["with"]]) == (1, ["friend"])
    assert not holds_position(everything_stored(service), gone_home.lat, gone_home.lon, 1e-3)
    assert {one["venue_id"] for one in json.loads(service.command("export", "me").stdout)["meetings"]} == {"café"}


def in_one_order(message):
    return json.dumps(message, sort_keys=True)


def test_a_released_weights_file_opens_whole_and_is_learned_on_from(format_1_command):
    path = Path(format_1_command[1].removeprefix("PYTHONPATH=")) / "whenwhere/forecast/weights.json"
    released, weights = json.loads(path.read_text()), load_weights(path)
    assert weights.version == released["version"]
    kept = weights.model_dump(mode="json", exclude_unset=True)
    assert {part: kept[part] for part in ("when", "where", "company", "curve")}.items() <= released.items()
    expected = Expected(*simulated(), weights=path)
    assert expected.predictions[0]["weights"] == released["version"] != expected.predictions[-1]["weights"]
