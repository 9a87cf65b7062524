"""The names of the Redis keys.

People and areas fall into `SHARDS` groups for good, and Kafka partitions are given whole shards. All that a stage
stores for a shard has one hash tag, so one script can commit it, and Redis Cluster spreads the shards over its nodes.
"""

import re
from itertools import count

from redis.crc import REDIS_CLUSTER_HASH_SLOTS, key_slot

from whenwhere.messages.batches import SHARDS, shard_of

INTAKE, DETECT, PREDICT = "intake", "detect", "predict"


def _tag(shard: int) -> str:
    """The first number whose slot lies in the middle of the shard's share of all slots."""
    slots = ((number, key_slot(b"%d" % number)) for number in count())
    return next(
        f"{{{number}}}" for number, slot in slots if slot * 3 * SHARDS // REDIS_CLUSTER_HASH_SLOTS == 3 * shard + 1
    )


TAGS = list(map(_tag, range(SHARDS)))


class Keys:
    def __init__(self, prefix: str) -> None:
        self.user_start, self._log_start, self._person_start = (
            f"{prefix}:user:{{",
            f"{prefix}:log:",
            f"{prefix}:person:",
        )
        self.state_start = f"{prefix}:state:"
        self.meta = f"{self.state_start}meta"
        self.format_1_history_start = f"{prefix}:history:{{"

    def user(self, user_id: str) -> str:
        """The public copy of a person's state, which lies in a slot of its own."""
        return f"{self.user_start}{user_id}}}"

    def log(self, user_id: str, shard: int | None = None) -> str:
        return f"{self._log_start}{TAGS[shard_of(user_id) if shard is None else shard]}:{user_id}"

    def person(self, user_id: str, shard: int | None = None) -> str:
        return f"{self._person_start}{TAGS[shard_of(user_id) if shard is None else shard]}:{user_id}"

    def table(self, name: str, shard: int | None = None) -> str:
        """With no shard, one of the intake's."""
        return f"{self.state_start}{'{intake}' if shard is None else TAGS[shard]}:{name}"

    def format_1_table(self, name: str) -> str:
        return self.state_start + name

    def head(self, stage: str, shard: int) -> str:
        return self.table(f"head:{stage}", None if stage == INTAKE else shard)

    def people_patterns(self) -> list[str]:
        return [starting(self.user_start), starting(self._log_start + "{")]

    def user_of(self, key: bytes) -> str:
        """From a key that matches `people_patterns`."""
        name = key.decode()
        if name.startswith(self.user_start):
            return name[len(self.user_start) : -1]
        return name.removeprefix(self._log_start).partition(":")[2]

    def patterns(self) -> list[str]:
        """Globs for all of these keys, and for none under a longer prefix."""
        others = self._person_start + "{", self.state_start, self.format_1_history_start
        return [*self.people_patterns(), *map(starting, others)]


def starting(start: str) -> str:
    return re.sub(r"[][*?\\]", r"\\\g<0>", start) + "*"
