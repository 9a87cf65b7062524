"""What the stored state was built with, so that a worker never carries on with state that does not fit."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from typing import Any

import msgspec

from whenwhere.errors import UserError
from whenwhere.intake.erasures import ERASURES_TABLE
from whenwhere.runtime.storage.keys import Keys
from whenwhere.settings import ErasureSettings

FORMAT = 2
REBUILD = "stop all workers and run `whenwhere rebuild`"
_RESTORE = f"Restore Redis from a snapshot or a replica, or {REBUILD}."
_LOST = (
    "Redis holds no state for this service, but Kafka shows that it has processed input: Redis has lost its "
    f"data, or --redis or --key-prefix is wrong. {_RESTORE}"
)
TORN = f"A commit failed halfway, on a key or a permission that something else had changed. {_RESTORE}"
# It must work on a full Redis, which it is about to empty.
_BEGIN_REBUILD = """#!lua flags=allow-oom
redis.call('HSET', KEYS[1], 'format', ARGV[1], 'rebuilding', 1, 'generation', ARGV[2])
"""


def stored_format(redis: Any, keys: Keys) -> int:
    if (stored := int(redis.hget(keys.meta, "format") or FORMAT)) > FORMAT:
        raise UserError(f"The state in Redis has format {stored} and this version reads {FORMAT}. Upgrade whenwhere.")
    return stored


def is_current(redis: Any, keys: Keys) -> bool:
    return stored_format(redis, keys) == FORMAT and not redis.hexists(keys.meta, "migrating")


def check_format(redis: Any, keys: Keys) -> None:
    if not is_current(redis, keys):
        raise UserError("The state in Redis is from an earlier version. Stop all workers and run `whenwhere migrate`.")


def check_whole(redis: Any, keys: Keys) -> None:
    if redis.hexists(keys.meta, "rebuilding"):
        raise UserError(f"A rebuild has not finished. Wait for it or, if it was interrupted, {REBUILD} again.")


def check_fit(stored: dict[str, Any], layout: dict[str, Any]) -> None:
    if changed := [
        f"{name} is {now!r} but was {stored[name]!r}" for name, now in layout.items() if stored.get(name, now) != now
    ]:
        raise UserError(
            f"The state in Redis does not fit this worker: {'; '.join(changed)}. Change that back, or {REBUILD}."
        )


def adopt(redis: Any, keys: Keys, layout: dict[str, Any], offsets: dict[str, list[int]], has_run: bool) -> None:
    """Mark new state with `layout`, or check stored state against it."""
    check_format(redis, keys)
    meta = redis.hgetall(keys.meta)
    if has_run and not meta:
        raise UserError(_LOST)
    check_whole(redis, keys)
    if b"layout" not in meta:
        fresh = {"format": FORMAT, "erasure_key": secrets.token_hex(32), "first_offsets": msgspec.json.encode(offsets)}
        for field, value in (fresh | {"layout": msgspec.json.encode(layout)}).items():
            redis.hsetnx(keys.meta, field, value)
    check_fit(stored_layout(redis, keys), layout)


def erasure_key(redis: Any, keys: Keys, settings: ErasureSettings) -> bytes:
    given = settings.erasure_key
    return given.get_secret_value().encode() if given else redis.hget(keys.meta, "erasure_key") or b""


def stored_layout(redis: Any, keys: Keys) -> dict[str, Any]:
    """Empty before the first worker has started."""
    layout: dict[str, Any] = msgspec.json.decode(redis.hget(keys.meta, "layout") or b"{}")
    return layout


def first_offsets(redis: Any, keys: Keys) -> dict[str, list[int]]:
    """Where the partitions of each stage's topic ended when the state began. What lies before is another state's."""
    offsets: dict[str, list[int]] = msgspec.json.decode(redis.hget(keys.meta, "first_offsets") or b"{}")
    return offsets


def generation(redis: Any, keys: Keys) -> bytes:
    """Empty until the first rebuild, and new after each."""
    stored: bytes | None = redis.hget(keys.meta, "generation")
    return stored or b""


def keep_format_1_erasures(redis: Any, keys: Keys) -> None:
    if redis.exists(old := keys.format_1_table(ERASURES_TABLE)):
        redis.rename(old, keys.table(ERASURES_TABLE))


@contextmanager
def resetting(redis: Any, keys: Keys) -> Iterator[None]:
    """Delete all state but the record of erasures, so that workers start again from the topics' beginnings.

    None starts until the block has ended without an error.
    """
    redis.register_script(_BEGIN_REBUILD)([keys.meta], [FORMAT, secrets.token_hex(16)])
    keep_format_1_erasures(redis, keys)
    kept = {keys.meta.encode(), keys.table(ERASURES_TABLE).encode()}
    for pattern in keys.patterns():
        doomed = (key for key in redis.scan_iter(pattern, count=5000) if key not in kept)
        while some := list(islice(doomed, 5000)):
            redis.unlink(*some)
    yield
    redis.hdel(keys.meta, "layout", "first_offsets", "last_late", "rebuilding", "migrating")
