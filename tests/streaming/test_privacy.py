import time

from tests.support.service import check_in_message, friendship_message

GONE = "person-to-forget"


def everything_stored(service):
    readers = {b"string": service.redis.get, b"hash": service.redis.hgetall}
    keys = service.redis.keys(f"{service.key_prefix}:*")
    return repr([(key, readers[service.redis.type(key)](key)) for key in keys])


def meet(service, users, ago_s=0, lat=30.0):
    service.produce(
        "checkins", [check_in_message(time.time() - ago_s, user, lat, -97.0) for user in users], partition=0
    )
    service.wait_done()


def test_a_forgotten_person_leaves_no_trace_and_does_not_come_back(service):
    workers = [service.start_worker(), service.start_worker()]
    for worker in workers:
        worker.wait_ready()
    service.produce("friendships", [friendship_message(*pair) for pair in [(GONE, "a"), (GONE, "ex"), ("a", "b")]])
    meet(service, [GONE, "ex"], ago_s=900, lat=31)
    service.produce("friendships", [friendship_message("ex", GONE, active=False)])
    meet(service, ["a", "b", GONE])
    service.produce("checkins", [check_in_message(time.time() + 1, GONE, 50, 8) | {"area": "abroad"}])
    service.wait_done()
    assert GONE in repr(service.person("ex")["prediction"])

    assert service.command("forget", GONE).stdout == "Erased.\n"
    service.wait_done()
    assert GONE not in everything_stored(service)
    assert dict(service.records("predictions"))[GONE] is None
    assert service.person("a")["prediction"]["with"][0]["user_id"] == "b"

    meet(service, [GONE], ago_s=600)
    assert GONE not in everything_stored(service)

    assert [worker.stop() for worker in workers] == [0, 0]
    assert service.command("rebuild", "--yes").returncode == 0
    service.start_worker()
    service.wait_done()
    assert service.person("a")["prediction"]["seq"] == 1
    assert GONE not in everything_stored(service)

    service.produce("friendships", [friendship_message(GONE, "b")])
    meet(service, [GONE, "b"], lat=33)
    fresh = service.person(GONE)["prediction"]
    assert (fresh["seq"], fresh["predictability"]["visits"]) == (1, 1)


def test_every_key_of_a_person_expires(service):
    service.start_worker(idle_days=2).wait_ready()
    service.produce("friendships", [friendship_message("a", "b")])
    meet(service, ["a", "b", "loner"])
    keys = service.redis.keys(f"{service.key_prefix}:*{{*}}")
    assert len(keys) == 6
    assert all(86_400 < service.redis.ttl(key) <= 2 * 86_400 for key in keys)
