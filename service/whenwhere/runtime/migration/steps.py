"""From format 1 to format 2, in steps. Each can be repeated, or is written together with the count of steps done."""

from collections.abc import Callable, Coroutine
from typing import Any

import msgspec
from redis.cluster import RedisCluster

from whenwhere.errors import UserError
from whenwhere.places.scheme import Places
from whenwhere.runtime.migration.in_flight import convert_in_flight, send_in_flight, send_outboxes
from whenwhere.runtime.migration.moving import convert_friendships, regroup_by_shard, rename_keys
from whenwhere.runtime.migration.people import convert_histories, convert_predictions
from whenwhere.runtime.migration.places import count_visitors, forget_private_places
from whenwhere.runtime.migration.topics import update_topics
from whenwhere.runtime.migration.work import Work
from whenwhere.runtime.storage.meta import FORMAT, TORN, check_fit, check_whole, keep_format_1_erasures, stored_layout
from whenwhere.runtime.storage.store import Store
from whenwhere.runtime.streaming.layout import layout_of
from whenwhere.settings import WorkerSettings

STEPS: dict[str, Callable[[Work], Coroutine[Any, Any, None]]] = {
    "sending what the workers had left to send": send_outboxes,
    "renaming keys": rename_keys,
    "converting friendships": convert_friendships,
    "converting open meetings": regroup_by_shard,
    "converting work in flight": convert_in_flight,
    "counting the visitors of each place": count_visitors,
    "converting histories": convert_histories,
    "revising predictions that gave too much away": convert_predictions,
    "forgetting private places": forget_private_places,
    "updating the topics' settings": update_topics,
    "sending work in flight to Kafka": send_in_flight,
}
_LAYOUT_NAMES = {"the checksum of erasure_key": "erasure_key"}


async def migrate(settings: WorkerSettings, store: Store, places: Places, say: Callable[[str], None]) -> None:
    """No worker may be running."""
    redis, keys = store.redis, store.keys
    if isinstance(redis, RedisCluster):
        raise UserError("Migrate the state on the single Redis that it came from, and then copy it to the cluster.")
    if not redis.hexists(keys.meta, "migrating"):
        check_whole(redis, keys)
        if not (layout := stored_layout(redis, keys)):
            # A rebuild has left only the erasures, whose form is the same.
            keep_format_1_erasures(redis, keys)
            redis.hset(keys.meta, "format", FORMAT)
            await update_topics(Work(settings, store, places, say))
            return
        if redis.hexists(owners := keys.format_1_table("owners"), "unfinished"):
            raise UserError(TORN)
        layout = {_LAYOUT_NAMES.get(name, name): value for name, value in layout.items() if "partitions" not in name}
        layout["min_visitors"] = settings.min_visitors
        check_fit(layout, layout_of(settings, places))
        # The new number stops the old release's workers, and the missing tokens their commits.
        marks = {"format": FORMAT, "migrating": 0, "layout": msgspec.json.encode(layout)}
        redis.pipeline().hset(keys.meta, mapping=marks).delete(owners).execute()
    check_fit(stored_layout(redis, keys), layout_of(settings, places))
    done = int(redis.hget(keys.meta, "migrating"))
    for number, (name, step) in list(enumerate(STEPS.items(), 1))[done:]:
        say(f"Step {number} of {len(STEPS)}: {name}")
        await step(work := Work(settings, store, places, say))
        work.at_end.hset(keys.meta, "migrating", number).execute()
    redis.hdel(keys.meta, "migrating")
