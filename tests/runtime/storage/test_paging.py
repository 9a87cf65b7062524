import uuid

import pytest

from whenwhere.runtime.storage.paging import read_page
from whenwhere.runtime.storage.store import Store
from whenwhere.settings import ServerSettings


@pytest.mark.parametrize("sizes", [[20_000], [9000, 0, 3, 3000], [100] * 40, [0, 0], []])
def test_pages_are_bounded_and_together_hold_everything(redis_server, sizes):
    store = Store(ServerSettings(redis=redis_server.url, key_prefix=uuid.uuid4().hex))
    stored = []
    for shard, size in enumerate(sizes):
        if values := [f"{shard} {number}".encode() for number in range(size)]:
            store.redis.hset(store.keys.table("part", shard), mapping=dict(enumerate(values)))
            stored += values
    pages = [read_page(store, "part", 500)]
    while pages[-1].next:
        pages.append(read_page(store, "part", 500, pages[-1].next))
    assert max(len(page.values) for page in pages) < 650
    assert {page.total for page in pages} == {len(stored)}
    assert {value for page in pages for value in page.values} == set(stored)
