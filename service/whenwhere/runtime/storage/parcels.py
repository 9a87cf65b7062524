"""Parcels wait in Redis between stages.

The commit that makes a parcel stores it and the commit that applies it deletes it, so each is applied once,
and any snapshot of Redis is a consistent cut through the whole pipeline.
"""

from typing import NamedTuple

from whenwhere.common.table import Writes
from whenwhere.runtime.storage.store import Store

DETECT, PREDICT = "detect", "predict"
# A full Redis 7.0 refuses any transaction, even one that only reads.
_BOTH = "#!lua flags=no-writes\nreturn {redis.call('HKEYS', KEYS[1]), redis.call('HKEYS', KEYS[2])}"


class Ticket(NamedTuple):
    """The name of a parcel."""

    round: int
    partition: int
    source: int
    """The partition that made it."""
    began_ms: int
    """When the intake read its round, by the wall clock."""

    def __str__(self) -> str:
        return " ".join(map(str, self))


class Waiting(NamedTuple):
    """The tickets for each stage at one instant, oldest first."""

    detect: list[Ticket]
    predict: list[Ticket]

    def rounds_done(self, dealt: int) -> int:
        """How many of the rounds dealt so far every stage has finished."""
        return min([dealt, *(tickets[0].round for tickets in self if tickets)])


def waiting(store: Store) -> Waiting:
    tables = store.keys.table(f"parcels:{DETECT}"), store.keys.table(f"parcels:{PREDICT}")
    both = store.redis.register_script(_BOTH)(tables)
    return Waiting(*(sorted(Ticket(*map(int, name.split())) for name in names) for names in both))


def fetch(store: Store, stage: str, tickets: list[Ticket]) -> list[bytes | None]:
    return store.read(f"parcels:{stage}", list(map(str, tickets)))


def stored(stage: str, parcels: dict[Ticket, bytes]) -> Writes:
    return {f"parcels:{stage}": {str(ticket): parcel for ticket, parcel in parcels.items()}}


def removed(stage: str, tickets: list[Ticket]) -> Writes:
    return stored(stage, dict.fromkeys(tickets, b""))
