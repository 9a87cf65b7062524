"""Which places enough people have been to, that naming one gives away nobody's home."""

from collections.abc import Sequence
from zlib import crc32

from whenwhere.table import Table


class Visitors:
    """Keeps one byte for each of a place's first few visitors: too little to say who they were.

    Two people who share a byte count as one, which can only keep a place private for longer.
    """

    def __init__(self, table: Table[int], min_visitors: int) -> None:
        self.table = table
        self._enough = min_visitors

    def note(self, places: Sequence[int], users: Sequence[str]) -> list[bool]:
        """Note some visits in order. Says for each whether its place was public once it was made."""
        table, enough = self.table, self._enough
        table.load(places)
        return [
            len(table[place]) >= enough or self._mark(place, user) for place, user in zip(places, users, strict=True)
        ]

    def _mark(self, place: int, user: str) -> bool:
        marks, mark = self.table[place], crc32(user.encode(), place % 0xFFFFFFFF) & 0xFF
        if mark not in marks:
            self.table.put(place, marks := marks + bytes([mark]))
        return len(marks) >= self._enough
