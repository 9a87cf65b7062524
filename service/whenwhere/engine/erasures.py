"""Remembers who was erased, and when, without keeping their ids."""

from hashlib import blake2b

from whenwhere.table import Writes

ERASURES_TABLE = "erased"


class Erasures:
    def __init__(self, key: bytes = b"", stored: dict[bytes, bytes] | None = None) -> None:
        self._keyed = blake2b(key=blake2b(key).digest(), digest_size=16)
        self._times = {digest.decode(): float(time) for digest, time in (stored or {}).items()}
        self._changed: dict[str, bytes] = {}

    def __bool__(self) -> bool:
        return bool(self._times)

    def add(self, user: str, time: float) -> None:
        digest = self._digest(user)
        self._times[digest] = max(time, self._times.get(digest, time))
        self._changed[digest] = repr(self._times[digest]).encode()

    def covers(self, users: tuple[str, ...], time: float | None, sent: float) -> bool:
        """Whether a message was sent before the erasure of one of its people, or is dated before that second."""
        for user in users:
            erased = self._times.get(self._digest(user))
            if erased is not None and (sent <= erased or (time is not None and time < int(erased))):
                return True
        return False

    def flush(self) -> Writes:
        changed, self._changed = self._changed, {}
        return {ERASURES_TABLE: changed}

    def _digest(self, user: str) -> str:
        digest = self._keyed.copy()
        digest.update(user.encode())
        return digest.hexdigest()
