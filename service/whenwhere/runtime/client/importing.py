"""Sending history to a service that may be running, so that none of it comes too late to make its meetings."""

import asyncio
from collections.abc import Callable, Iterator

from whenwhere.errors import UserError
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import iso
from whenwhere.runtime.client.publisher import Publisher
from whenwhere.runtime.storage.progress import Progress, hold_back
from whenwhere.runtime.storage.store import Store

CHUNK = 20_000
_HOLD_S = 60
"""Workers go on by themselves this long after the last chunk, should the import have died."""
_LINGER_S = 2
"""For the workers to learn that the last chunk is there, or to commit a batch that is under way."""


async def send_history(
    publisher: Publisher,
    store: Store | None,
    check_ins: list[CheckIn],
    friendships: list[Friendship],
    sent: Callable[[int], object],
) -> None:
    """Check-ins are in time order. With a store, the workers hold back any later ones until these have all come."""
    time, has_lapsed = check_ins[0].time, False

    async def hold() -> None:
        nonlocal has_lapsed
        if store and not hold_back(store, time, _HOLD_S):
            has_lapsed = True
            await asyncio.sleep(_LINGER_S)
        # Each time from then on, since a batch that began during the lapse shows only once it is committed.
        if store and has_lapsed:
            _refuse_if_late(store, time, f"The import stood still for over {_HOLD_S} s at")

    if store:
        hold_back(store, time, _HOLD_S)
        _refuse_if_late(store, time, "The file starts at")
    # Undated friendships stand before every check-in, so they also go before the dated ones.
    for pairs in _chunks(sorted(friendships, key=lambda friendship: friendship.time is not None)):
        await publisher.friendships(pairs)
        await hold()
        sent(len(pairs))
    for rows in _chunks(check_ins):
        time = rows[0].time
        await hold()
        await publisher.check_ins(rows)
        sent(len(rows))
    await hold()
    if store:
        hold_back(store, time, _LINGER_S)


def _chunks[T](messages: list[T]) -> Iterator[list[T]]:
    return (messages[start : start + CHUNK] for start in range(0, len(messages), CHUNK))


def _refuse_if_late(store: Store, time: float, cause: str) -> None:
    state = Progress.load(store).state
    if time < state.late_or_passed():
        hold_back(store, time, 0)
        raise UserError(
            f"{cause} {iso(time)}, but the service has had check-ins up to {iso(state.clock.second)}, so its meetings "
            "would be missed or misdated. Load history under a new --topic-prefix and --key-prefix and switch over, "
            "or pass --allow-late to count it as visits only."
        )
