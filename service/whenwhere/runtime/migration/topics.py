"""The topics that format 1's workers created. Any that an operator made or has changed is theirs."""

from typing import Any

from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from whenwhere.runtime.migration.work import Work
from whenwhere.runtime.streaming.connection import open_admin
from whenwhere.runtime.streaming.topics import Topics, partition_counts, retention_of, topic_config

_SET_FOR_THE_TOPIC = 1
_EXPIRING = {"segment.ms": "86400000"}
_COMPACTED = _EXPIRING | {"cleanup.policy": "compact,delete", "min.compaction.lag.ms": "604800000"}


async def update_topics(work: Work) -> None:
    topics = Topics(work.settings)
    async with open_admin(work.settings) as admin:
        for name in await partition_counts(admin, tuple(name for name in topics.all if name != topics.journal)):
            config = await _own_config(admin, name)
            retention_ms = int(config.pop("retention.ms", 0))
            is_ours = retention_ms and config == (
                {} if retention_ms < 0 else _COMPACTED if name == topics.predictions else _EXPIRING
            )
            # These held nothing but notices, for a day.
            is_internal = name in (topics.detect, topics.predict)
            wanted = topic_config(retention_of(work.settings) if is_internal else retention_ms)
            if is_ours:
                [response] = await admin.alter_configs([ConfigResource(ConfigResourceType.TOPIC, name, wanted)])
                if not response.resources[0][0]:
                    continue
            if config | {"retention.ms": str(retention_ms)} != wanted:
                work.say(f"The topic {name} is left as it is; docs/privacy.md says which settings it needs.")


async def _own_config(admin: AIOKafkaAdminClient, topic: str) -> dict[str, Any]:
    [response] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    [resource] = response.to_object()["resources"]
    entries = resource["config_entries"]
    return {one["config_names"]: one["config_value"] for one in entries if one["config_source"] == _SET_FOR_THE_TOPIC}
