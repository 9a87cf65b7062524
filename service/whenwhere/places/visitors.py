"""Which places enough people have been to, that naming one gives away nobody's home."""

from zlib import crc32

from whenwhere.table import Table


class Visitors:
    """Keeps one byte for each of a place's first few visitors: too little to say who they were.

    Two people who share a byte count as one, which can only keep a place private for longer.
    """

    def __init__(self, table: Table[int], min_visitors: int) -> None:
        self.table = table
        self._enough = min_visitors

    def visit(self, place: int, user: str) -> bool:
        """Note a visit. Says whether the place is now public."""
        marks = self.table[place]
        if len(marks) >= self._enough:
            return True
        mark = crc32(user.encode(), place % 0xFFFFFFFF) & 0xFF
        if mark not in marks:
            self.table.put(place, marks + bytes([mark]))
        return self.is_public(place)

    def is_public(self, place: int) -> bool:
        return len(self.table[place]) >= self._enough
