"""The workers give what `run` gives, however the input reaches them."""

import time
from itertools import compress, count

import pytest
from msgspec.structs import replace

from tests.support.equality import START_S, Expected, simulated, simulated_phones
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.friendships import read_friendships


@pytest.fixture(scope="module")
def gowalla(shared_data):
    files = shared_data / "gowalla-1000/checkins.csv.gz", shared_data / "gowalla-1000/friendships.csv.gz"
    check_ins, friendships = read_check_ins(files[0])[0], read_friendships(files[1])[0]
    return files, check_ins, friendships, Expected(check_ins, friendships)


@pytest.mark.parametrize(
    ("partitions", "workers", "way"),
    [
        (1, 1, "beforehand"),
        (12, 2, "beforehand"),
        (12, 1, "outside client"),
        (12, 2, "publish"),
    ],
)
def test_real_history(service, gowalla, partitions, workers, way):
    files, check_ins, friendships, expected = gowalla
    service.create_topics(checkins=partitions, friendships=partitions)
    if way == "beforehand":
        service.pour(check_ins, friendships)
    for worker in [service.start_worker() for _ in range(workers)]:
        worker.wait_ready()
    if way == "outside client":
        service.pour(check_ins, friendships)
    elif way == "publish":
        assert service.command("publish", files[0], "--friends", files[1]).returncode == 0
    expected.check(service, side_by_side=workers > 1)


@pytest.mark.parametrize("workers", [1, 2])
def test_people_who_move_between_areas_with_dated_friendships_and_a_wrong_clock(service, workers):
    check_ins, friendships = simulated()
    check_ins = [replace(check_in, area=f"area {int(check_in.time // 43_200) % 5}") for check_in in check_ins]
    friendships += [
        Friendship(user, friend, False, START_S + 86_400.0 * (i % 20))
        for i, (user, friend, *_) in enumerate(friendships[::3])
    ]
    check_ins.insert(len(check_ins) // 2, CheckIn(START_S + 86_400.0 * 900, "wrong clock", 1.0, 1.0, "", "area 0"))
    for worker in [service.start_worker() for _ in range(workers)]:
        worker.wait_ready()
    service.pour(check_ins, friendships, {"compression.type": "zstd"})
    Expected(check_ins, friendships).check(service, side_by_side=workers > 1)


@pytest.mark.parametrize("settings", [{"model": "paper"}, {"places": "venues"}], ids=str)
def test_other_models_and_places(service, settings):
    check_ins, friendships = simulated(people=40, days=40)
    service.pour(check_ins[: len(check_ins) // 2], friendships, {"compression.type": "snappy"})
    first = service.start_worker(**settings)
    service.wait_done()
    assert first.stop() == 0
    service.pour(check_ins[len(check_ins) // 2 :], config={"compression.type": "lz4"})
    service.start_worker(**settings)
    Expected(check_ins, friendships, **settings).check(service)


def test_phones_with_a_late_upload_across_restarts(service):
    fixes, friendships = simulated_phones(late=0)
    is_late = [int(one.user_id) % 4 == 0 and one.time > START_S + 3 * 86_400 for one in fixes]
    punctual, late = (sorted(compress(fixes, [one == wanted for one in is_late])) for wanted in (False, True))
    parts = (
        punctual[: (half := next(i for i in count(len(punctual) // 2) if punctual[i - 1].time < punctual[i].time))],
        punctual[half:],
        late,
    )
    service.create_topics(checkins=1)
    for part in parts:
        service.pour(part, friendships if part is parts[0] else ())
        worker = service.start_worker()
        service.wait_done()
        assert worker.stop() == 0
    service.start_worker()
    expected = Expected(punctual, friendships, then=late)
    assert len(expected.predictions) > len(Expected(punctual, friendships).predictions)
    expected.check(service)


def test_events_in_an_apps_own_shape(service):
    flags = {"fields": "user_id=data.userId,time=data.at,point=data.where,venue_name=data.name"}
    service.start_worker(**flags, friend_fields="user_id=after.a,friend_id=after.b").wait_ready()
    service.produce("friendships", [{"after": {"a": "ana", "b": "bo"}}])
    data = {"at": time.time_ns() // 1000, "where": "POINT(2.35 48.86)", "name": "Zinc"}
    service.produce("checkins", [{"data": data | {"userId": user}} for user in ("ana", "bo")])
    service.wait_done()
    assert [(one["lat"], one["name"]) for one in service.messages("meetings")] == [(48.86, "Zinc")]
