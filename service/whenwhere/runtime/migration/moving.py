"""Format 1 kept its tables by Kafka partition, and its keys had no regard for a cluster's slots."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import count
from typing import Any

import msgspec
import numpy as np

from whenwhere.detector.detector import HOTSPOTS_TABLE
from whenwhere.detector.finder import MEETINGS_TABLE, STAYS_TABLE
from whenwhere.detector.meeting import OpenMeeting
from whenwhere.detector.stays import STAY
from whenwhere.intake.endings import Ending, Endings
from whenwhere.intake.friend_graph import LOGS_TABLE, FriendGraph
from whenwhere.intake.friendship_changes import Change, pack_changes
from whenwhere.messages.batches import shard_of
from whenwhere.messages.friend_lists import FriendLists, friends_at
from whenwhere.places.hotspots import HOTSPOT
from whenwhere.runtime.migration.work import Work, chunks
from whenwhere.runtime.storage.keys import starting
from whenwhere.runtime.storage.people import STALE_TABLE
from whenwhere.runtime.storage.progress import Progress

_encode, _decode = msgspec.msgpack.encode, msgspec.msgpack.decode
_OLD_FIELDS = [
    field
    for field in STAY.descr
    if field[0] not in ("friend_count", "met_from", "met_until", "phone", "tracked", "every_s")
]
_MEETING_PUBLIC = 7
"""The place in a stored meeting of a flag that format 2 does without."""
_RENAME = """
for i = 1, #KEYS, 2 do
  if redis.call('EXISTS', KEYS[i]) == 1 then redis.call('RENAME', KEYS[i], KEYS[i + 1]) end
end
"""


async def rename_keys(work: Work) -> None:
    """Histories, which keep their expiry, and the intake's tables."""
    redis, keys = work.store.redis, work.store.keys
    start, rename = keys.format_1_history_start, redis.register_script(_RENAME)
    for some in chunks(key.decode() for key in set(redis.scan_iter(starting(start), count=5000))):
        rename([name for key in some for name in (key, keys.log(key[len(start) : -1]))])
    for name in work.old_tables(""):
        if ":" not in name and name not in ("meta", "counts"):
            redis.rename(keys.format_1_table(name), keys.table(name))


async def convert_friendships(work: Work) -> None:
    store, reached = work.store, Progress.load(work.store).state.reached
    endings, graph = Endings(), FriendGraph(store.read)
    for users in work.fields(LOGS_TABLE):
        work.write(
            {LOGS_TABLE: dict(zip(users, map(_with_packed_changes, store.read(LOGS_TABLE, users)), strict=True))}
        )
        logs = graph.logs(users)
        graph.rewrite(users)
        pairs = ((user, friend, own) for user, log in logs.items() for friend, own in log.items() if user < friend)
        ends = (Ending(one.time, user, friend) for user, friend, own in pairs for one in own if not one.active)
        endings.add([ending for ending in ends if ending.time > reached])
        work.write(graph.flush())
    work.write(endings.flush(), work.at_end)


async def regroup_by_shard(work: Work) -> None:
    writes = defaultdict[int, Any](lambda: defaultdict(dict))
    slots = defaultdict[int, Iterator[int]](count)
    for table in work.old_tables("stays:"):
        moved, lists = {}, FriendLists(work.store.read)
        for old_slot, stored in work.read_old(table).items():
            row, user, area = _decode(stored)
            old, new = np.frombuffer(row, _OLD_FIELDS), np.zeros(1, STAY)
            new[[name for name, *_ in _OLD_FIELDS]] = old
            new["friend_count"] = len(friends_at(lists[user], old["first"].item()))
            moved[int(old_slot)] = slot = next(slots[shard_of(area)])
            writes[shard_of(area)][STAYS_TABLE][slot] = _encode((new.tobytes(), user, area, None))
        for fields in map(_decode, work.read_old(table.replace("stays", "meetings")).values()):
            del fields[_MEETING_PUBLIC]
            meeting = msgspec.convert(fields, OpenMeeting)
            for member in meeting.members.values():
                member.slot = moved[member.slot]
            writes[shard_of(meeting.area)][MEETINGS_TABLE][meeting.id] = _encode(meeting)
    for table in work.old_tables("hotspots:"):
        for region, rows in work.read_old(table).items():
            writes[shard_of(region.decode().split(" ", 2)[2])][HOTSPOTS_TABLE][region] = _with_fame(rows)
    for table in work.old_tables("stale:"):
        for user, trail in work.read_old(table).items():
            writes[shard_of(user.decode())][STALE_TABLE][user] = trail
    for shard, own in writes.items():
        work.write(own, work.at_end, shard)
    work.drop_old("stays:", "meetings:", "hotspots:", "stale:", "visitors:")


def _with_packed_changes(stored: Any) -> Any:
    """A step that was cut short has already converted some logs, and split some of those into pages."""
    log = msgspec.msgpack.decode(stored, type=dict[str, list[Change] | bytes] | list[int])
    if isinstance(log, list):
        return stored
    return _encode({friend: own if isinstance(own, bytes) else pack_changes(own) for friend, own in log.items()})


def _with_fame(hotspots: bytes) -> bytes:
    size = HOTSPOT.itemsize - 1
    return b"".join(hotspots[start : start + size] + b"\0" for start in range(0, len(hotspots), size))
