"""What the stored state was built with, so that a worker never carries on with state that does not fit."""

import secrets
from typing import Any

import msgspec

from whenwhere.engine.erasures import ERASURES_TABLE
from whenwhere.errors import UserError
from whenwhere.storage.keys import Keys

FORMAT = 1
REBUILD = "stop all workers and run `whenwhere rebuild`"
_RESTORE = f"Restore Redis from a snapshot or a replica, or {REBUILD}."
_LOST = (
    "Redis holds no state for this service, but Kafka shows that it has processed input: Redis has lost its "
    f"data, or --redis or --key-prefix is wrong. {_RESTORE}"
)
_TORN = f"A commit failed halfway, on a key or a permission that something else had changed. {_RESTORE}"


def check_format(redis: Any, keys: Keys) -> None:
    stored = redis.hget(keys.meta, "format")
    if stored is not None and int(stored) != FORMAT:
        raise UserError(
            f"The state in Redis has format {int(stored)} and this version reads {FORMAT}. Upgrade whenwhere."
        )


def adopt(redis: Any, keys: Keys, layout: dict[str, Any], has_run: bool) -> bytes:
    """Mark new state with `layout`, or check stored state against it. Returns the stored erasure key."""
    check_format(redis, keys)
    meta, torn = redis.pipeline().hgetall(keys.meta).hexists(keys.owners, "unfinished").execute()
    if not meta and has_run:
        raise UserError(_LOST)
    if torn:
        raise UserError(_TORN)
    if b"rebuilding" in meta:
        raise UserError(f"A rebuild has not finished. Wait for it or, if it was interrupted, {REBUILD} again.")
    if b"layout" not in meta:
        fresh = {"format": FORMAT, "erasure_key": secrets.token_hex(32), "layout": msgspec.json.encode(layout)}
        with redis.pipeline() as transaction:
            for field, value in fresh.items():
                transaction.hsetnx(keys.meta, field, value)
            meta = transaction.hgetall(keys.meta).execute()[-1]
    stored = msgspec.json.decode(meta[b"layout"])
    if changed := [
        f"{name} is {now!r} but was {stored[name]!r}" for name, now in layout.items() if stored.get(name, now) != now
    ]:
        raise UserError(
            f"The state in Redis does not fit this worker: {'; '.join(changed)}. Change that back, or {REBUILD}."
        )
    erasure_key: bytes = meta[b"erasure_key"]
    return erasure_key


def stored_layout(redis: Any, keys: Keys) -> dict[str, Any]:
    """Empty before the first worker has started."""
    layout: dict[str, Any] = msgspec.json.decode(redis.hget(keys.meta, "layout") or b"{}")
    return layout


def reset(redis: Any, keys: Keys) -> None:
    """Delete all state but the record of erasures, so that workers start again from the topics' beginnings."""
    redis.pipeline().hset(keys.meta, mapping={"format": FORMAT, "rebuilding": 1}).delete(keys.owners).execute()
    kept = {keys.meta.encode(), keys.table(ERASURES_TABLE).encode()}
    for pattern in keys.patterns():
        cursor = None
        while cursor != 0:
            cursor, found = redis.scan(cursor or 0, match=pattern, count=5000)
            if doomed := set(found) - kept:
                redis.unlink(*doomed)
    redis.hdel(keys.meta, "layout", "rebuilding")
