"""Reading a table that is split over shards a page at a time, so that no read grows with the table."""

from math import ceil
from typing import NamedTuple

from whenwhere.messages.batches import SHARDS
from whenwhere.runtime.storage.store import Store

CURSOR_PATTERN = r"^[0-9]{1,4}-[0-9]{1,18}(\.[0-9]{1,4}-[0-9]{1,18})*$"
"""Each unfinished shard, with the cursor of its HSCAN."""


class Page(NamedTuple):
    values: list[bytes]
    total: int
    """Entries in all of the shards."""
    next: str | None


def read_page(store: Store, table: str, size: int, cursor: str | None = None) -> Page:
    """About `size` values, from each shard in proportion to what it holds."""
    keys = [store.keys.table(table, shard) for shard in range(SHARDS)]
    lengths = store.run([("HLEN", key) for key in keys])
    positions = _parse(cursor) if cursor else dict.fromkeys(range(len(keys)), 0)
    unfinished = {index: positions[index] for index, length in enumerate(lengths) if length and index in positions}
    remaining = sum(lengths[index] for index in unfinished)
    values: list[bytes] = []
    for index in list(unfinished):
        # Redis returns a small hash whole, whatever the count.
        if len(values) >= size:
            break
        count = ceil(size * lengths[index] / remaining)
        unfinished[index], found = store.redis.hscan(keys[index], unfinished[index], count=count)
        values += found.values()
        if not unfinished[index]:
            del unfinished[index]
    return Page(values, sum(lengths), ".".join(f"{index}-{at}" for index, at in unfinished.items()) or None)


def _parse(cursor: str) -> dict[int, int]:
    return {int(index): int(at) for index, at in (part.split("-") for part in cursor.split("."))}
