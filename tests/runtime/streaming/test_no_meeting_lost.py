"""Backlogs, stalls, pauses and silence, on default settings."""

import csv
import json
import subprocess
import sys
import time
from random import Random

import pytest

from tests.support.equality import Expected, simulated
from tests.support.service import check_in_message, friendship_message, wait_until

PAUSING_PUBLISH = """
import asyncio, os, runpy, sys
from whenwhere.runtime.client import importing, publisher
send, importing.CHUNK, chunks = publisher.Publisher.check_ins, 1000, iter(range(10**6))
async def pausing(self, rows):
    if next(chunks) == 2:
        print("paused", flush=True)
        await asyncio.to_thread(sys.stdin.read)
    await send(self, rows)
publisher.Publisher.check_ins, importing._HOLD_S = pausing, int(os.environ["HOLD_S"])
runpy.run_module("whenwhere", run_name="__main__")
"""


@pytest.fixture
def service(service):
    del service.settings["settle_s"]
    return service


def live(service, users, lat=50.0):
    service.produce("checkins", [check_in_message(time.time(), user, lat, 8.0) for user in users])


def started(service):
    return sorted(one["meeting_id"] for one in service.messages("meetings") if one["status"] == "started")


def files(folder, check_ins, friendships):
    for name, rows in ("checkins", check_ins), ("friends", friendships):
        with (folder / f"{name}.csv").open("w", newline="") as file:
            table = csv.DictWriter(file, sorted({name for row in rows for name in row.message()}))
            table.writeheader()
            table.writerows(row.message() for row in rows)
    return folder / "checkins.csv", "--friends", folder / "friends.csv"


def test_a_skewed_backlog_with_rows_hours_late_is_exact(service):
    random, (check_ins, friendships) = Random(0), simulated(people=3000, days=3)
    partitions = [[] for _ in range(12)]
    for one in sorted(check_ins, key=lambda one: one.time + (random.random() < 0.01) * random.uniform(7200, 86_400)):
        random.choices(partitions, [9] + [1] * 11)[0].append(one.message())
    service.create_topics(checkins=12)
    service.pour([], friendships)
    for number, messages in enumerate(partitions):
        service.produce("checkins", messages, partition=number)
    service.start_worker()
    Expected(check_ins, friendships).check(service)
    assert service.store.counts()["late_check_ins"] == 0


def test_an_import_in_which_one_partition_stalls_is_exact(service):
    check_ins, friendships = simulated(days=8)
    service.start_worker().wait_ready()
    service.pour([], friendships)
    stalled = check_ins[::12][100:]
    for number in range(12):
        service.produce(
            "checkins", [one.message() for one in check_ins[number::12] if number or one < stalled[0]], partition=number
        )
    time.sleep(3)
    service.produce("checkins", [one.message() for one in stalled], partition=0)
    Expected(check_ins, friendships).check(service)


@pytest.mark.parametrize("hold_s", [60, 1], ids=["exact", "refused once its hold has lapsed"])
def test_publish_pauses_while_three_people_check_in_live(service, tmp_path, hold_s):
    check_ins, friendships = simulated(days=8)
    # So that the pause outlasts all that the merge would wait by itself.
    service.start_worker(settle_s=0.5).wait_ready()
    command = [sys.executable, "-c", PAUSING_PUBLISH, "publish", *files(tmp_path, check_ins, friendships)]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, env=service.env() | {"HOLD_S": str(hold_s)}, text=True, **pipes) as publish:
        assert publish.stdout.readline() == "paused\n"
        live(service, "xyz")
        if hold_s == 1:
            service.wait_done()
        else:
            time.sleep(3)
        _, errors = publish.communicate("", 60)
    service.wait_done()
    if hold_s == 1:
        assert (publish.returncode, "stood still" in errors, "new --topic-prefix" in errors) == (1, True, True)
    else:
        expected = Expected(check_ins, friendships).meetings
        assert started(service) == sorted(one["meeting_id"] for one in expected if one["status"] == "started")


def test_history_after_a_first_live_meeting_is_refused_and_what_comes_late_shows_at_once(service, tmp_path):
    worker = service.start_worker().wait_ready()
    check_ins, friendships = simulated(people=20, days=2)
    service.produce("friendships", [friendship_message("1", "2")])
    live(service, "12")
    service.wait_done()
    refused = service.command("publish", *files(tmp_path, check_ins, friendships))
    assert (refused.returncode, "Load history under a new --topic-prefix" in refused.stderr) == (1, True)
    assert len(service.records("checkins")) == 2

    service.pour(check_ins[:5])
    wait_until(lambda: "too late to make a meeting" in worker.log.read_text(), "a warning", 20)
    status = json.loads(service.command("status", "--json").stdout)
    assert (status["counts"]["late_check_ins"], bool(status["last_late"])) == (5, True)


def test_the_meeting_of_the_only_two_users_ends_on_a_quiet_stream(service):
    service.start_worker(half_life_s=1, lateness_s=1, settle_s=0.5).wait_ready()
    service.produce("friendships", [friendship_message("a", "b")])
    live(service, "ab")
    wait_until(lambda: [one["status"] for one in service.messages("meetings")] == ["started", "ended"], "the end", 30)
    wait_until(lambda: not service.keys("state:*:meetings"), "it to be dropped", 10)


def test_live_check_ins_do_not_wait_for_the_whole_of_an_import_of_friendships(service):
    service.create_topics(friendships=1)
    service.produce("friendships", [friendship_message("a", "b")])
    service.produce("friendships", (b'{"user_id": %d, "friend_id": %d}' % (n, n + 1) for n in range(600_000)))
    service.start_worker().wait_ready()
    live(service, "ab")
    wait_until(lambda: service.person("a").get("prediction"), "the prediction")
    assert service.store.counts()["friendships"] < 600_000
