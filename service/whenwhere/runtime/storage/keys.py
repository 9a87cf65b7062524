"""The names of the Redis keys."""

import re


class Keys:
    def __init__(self, prefix: str) -> None:
        self.user_start = f"{prefix}:user:{{"
        self.history_start = f"{prefix}:history:{{"
        self._state_start = f"{prefix}:state:"
        self.meta = self.table("meta")
        self.owners = self.table("owners")
        self.counts = self.table("counts")

    def user(self, user_id: str) -> str:
        return f"{self.user_start}{user_id}}}"

    def history(self, user_id: str) -> str:
        return f"{self.history_start}{user_id}}}"

    def table(self, name: str) -> str:
        return self._state_start + name

    def stale(self, partition: int) -> str:
        """For each person, by how many check-ins their stored predictability trails."""
        return self.table(f"stale:{partition}")

    def patterns(self) -> list[str]:
        """Globs for all of these keys, and for none under a longer prefix."""
        return list(map(self.starting, (self.user_start, self.history_start, self._state_start)))

    @staticmethod
    def starting(start: str) -> str:
        return re.sub(r"[][*?\\]", r"\\\g<0>", start) + "*"
