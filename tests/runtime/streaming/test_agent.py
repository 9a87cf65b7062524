"""Whatever the order in which partitions' records come, each shard applies each of its parts once, in order."""

import asyncio
import random
import uuid
from collections import defaultdict
from unittest.mock import AsyncMock, Mock, patch

import msgspec
import pytest

from whenwhere.messages.batches import SHARDS, Batch
from whenwhere.runtime.storage.store import Store
from whenwhere.runtime.streaming.agent import Agent
from whenwhere.runtime.streaming.intake_stage import to_detectors
from whenwhere.runtime.streaming.pieces import Label
from whenwhere.runtime.streaming.stage import Context
from whenwhere.settings import WorkerSettings


class Recorder(Agent):
    name, gets_every_batch = "detect", False

    def apply(self, batches, checkpoint):
        for label, partitions in batches:
            for shard in (shard for partition in partitions for shard in partition.parts()):
                if self.lease.heads[shard].batch < label.batch:
                    assert shard in self.lease.held
                    self.applied[shard].append(label.batch)
        return checkpoint


def topic_with_repeats_and_growth(rng):
    log, wanted, count = defaultdict(list), defaultdict(list), 3
    for number in range(1, 30):
        then = {"detect": [len(log[partition]) for partition in range(count + 2)]} if number % 10 == 0 else None
        shards = range(SHARDS) if then else rng.sample(range(SHARDS), rng.randint(1, 6))
        label = Label(number, 0, len(shards), {"detect": count}, then)
        for _, partition, _, record in [
            *to_detectors("", dict.fromkeys(shards, Batch(watermark=0)), label)
        ] * rng.choice([1, 1, 2]):
            log[partition].append(record)
        for shard in shards:
            wanted[shard].append(number)
        count += 2 * bool(then)
    return log, wanted


@pytest.mark.parametrize("seed", range(10))
def test_no_part_is_lost_repeated_or_out_of_order(redis_server, seed):
    rng, settings = random.Random(seed), WorkerSettings(redis=redis_server.url, key_prefix=uuid.uuid4().hex)
    (log, wanted), store = topic_with_repeats_and_growth(rng), Store(settings)
    store.redis.hset(store.keys.meta, "first_offsets", msgspec.json.encode({"detect": [0, 0, 0]}))

    async def scenario():
        agent = Recorder(
            Context(settings, store, None, None, {}, bytes, AsyncMock(return_value=True), Mock(), Mock()),
            "",
            AsyncMock(),
        )
        agent.applied = defaultdict(list)
        agent.assign(frozenset(log))
        for _ in range(200):
            await agent.turn()
            for partition, inbox in agent.inboxes.items():
                for offset in range(inbox.next_offset, len(log[partition]))[: rng.choice([0, 0, 1, 4])]:
                    agent.receive(partition, offset, log[partition][offset])
            if rng.random() < 0.05:
                await agent.release()
        return agent.applied

    with patch("whenwhere.runtime.streaming.agent.check_offsets", AsyncMock()):
        assert asyncio.run(scenario()) == wanted
    assert all(head.offset == len(log[head.partition]) for head in store.heads("detect"))
