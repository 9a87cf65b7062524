"""State that format 1 stored must open, whole, in every later version. Never regenerate `format_1.json`.

A worker wrote it after a made-up scene: a and b have met on two days and are still together; c is a friend of a's,
by a dated friendship, and of d, who is alone 5 km away; and "gone" was erased.
"""

import json
from base64 import b64decode
from pathlib import Path

import msgspec

from tests.support.scenes import at
from tests.support.service import Service

DAY = 86_400
AFTER = [at(DAY + 120, "c"), at(DAY + 180, "gone"), at(DAY + 240, "c", 5000), at(2 * DAY, "a"), at(2 * DAY, "b")]


def test_a_worker_carries_on_from_format_1(kafka, redis_server, tmp_path):
    with Service(kafka.address, redis_server.url, tmp_path, topic_prefix="format1-", partitions=2) as service:
        service.topic_prefix = "format1-"
        for name, value in json.loads(Path(__file__).with_name("format_1.json").read_text()).items():
            key = f"{service.key_prefix}:{name}"
            if isinstance(value, dict):
                service.redis.hset(key, mapping={field: b64decode(text) for field, text in value.items()})
            else:
                service.redis.set(key, b64decode(value))
        # These topics are new, so the positions in the old ones must go.
        progress_key = f"{service.key_prefix}:state:intake"
        progress = msgspec.msgpack.decode(service.redis.hget(progress_key, "progress"))
        fresh = progress | {"offsets": {}, "validated": {}, "marks": {}}
        service.redis.hset(progress_key, "progress", msgspec.msgpack.encode(fresh))

        migrated = service.command("migrate")
        assert migrated.returncode == 0, migrated.stderr
        service.start_worker().wait_ready()
        service.pour(AFTER)
        service.wait_done()

        meetings = sorted(
            (m["status"], [member["user_id"] for member in m["members"]]) for m in service.messages("meetings")
        )
        assert meetings == [("joined", ["c"]), ("started", ["a", "b"]), ("started", ["c", "d"])]
        latest = service.person("a")["prediction"]
        assert (latest["seq"], latest["predictability"]["visits"]) == (3, 3)
        assert [companion["user_id"] for companion in latest["with"]] == ["b", "c"]
        assert (service.store.counts()["scored"], service.person("gone")) == (5, {})
