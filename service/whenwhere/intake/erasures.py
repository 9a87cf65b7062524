"""Remembers who was erased, and when, without keeping their ids."""

import re
from hashlib import blake2b

import msgspec

from whenwhere.common.table import Writes

ERASURES_TABLE = "erased"

_WORD = re.compile(r"[\w-]+")
_FIELD = re.compile(r"""[^][{}"'\\,;:=&|\t\n]+""")
_QUOTED = re.compile(r'"(?:[^"\\]|\\.){1,1536}+"')


class Erasures:
    def __init__(self, key: bytes = b"", stored: dict[bytes, bytes] | None = None) -> None:
        self._keyed = blake2b(key=blake2b(key).digest(), digest_size=16)
        self._times = {digest.decode(): float(time) for digest, time in (stored or {}).items()}
        self._changed: dict[str, bytes] = {}

    def __bool__(self) -> bool:
        return bool(self._times)

    def add(self, user: str, time: float) -> None:
        digest = self.digest(user)
        self._times[digest] = max(time, self._times.get(digest, time))
        self._changed[digest] = repr(self._times[digest]).encode()

    def covers(self, users: tuple[str, ...], time: float | None, sent: float) -> bool:
        """Whether a message was sent before the erasure of one of its people, or is dated before that second."""
        for user in users:
            erased = self.time_of(user)
            if erased is not None and (sent <= erased or (time is not None and time < int(erased))):
                return True
        return False

    def time_of(self, user: str) -> float | None:
        return self._times.get(self.digest(user))

    def named_in(self, invalid: bytes) -> bool:
        """Whether any word or quoted text of a message, however malformed, is an erased person's id."""
        if not self._times:
            return False
        text = invalid.replace(b"\0", b"").decode(errors="replace")
        words = {*_WORD.findall(text), *_FIELD.findall(text), *(_unquoted(quoted) for quoted in _QUOTED.findall(text))}
        return any(self.time_of(word.strip()) is not None or self.time_of(word) is not None for word in words)

    def flush(self) -> Writes:
        changed, self._changed = self._changed, {}
        return {ERASURES_TABLE: changed}

    def digest(self, user: str) -> str:
        digest = self._keyed.copy()
        digest.update(user.encode())
        return digest.hexdigest()


def _unquoted(quoted: str) -> str:
    try:
        return msgspec.json.decode(quoted, type=str)
    except msgspec.DecodeError:
        return quoted[1:-1]
