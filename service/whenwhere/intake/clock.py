"""Stream time."""

from math import inf

import msgspec


class StreamClock(msgspec.Struct):
    """The latest time that three different people have reached, so that one wrong clock cannot move it.

    >>> clock = StreamClock()
    >>> [clock.advance(user, time) for user, time in [("a", 1), ("b", 9e9), ("c", 2), ("a", 3), ("d", 4)]]
    [-inf, -inf, 1, 2, 3]
    """

    leaders: list[tuple[float, str]] = msgspec.field(default_factory=lambda: [(-inf, "")] * 3)

    @property
    def time(self) -> float:
        return self.leaders[2][0]

    @property
    def second(self) -> float:
        """The latest time that two people have reached, and so the last at which anyone can have met."""
        return self.leaders[1][0]

    def advance(self, user: str, time: float) -> float:
        leaders = self.leaders
        replaced = 0 if user == leaders[0][1] else 1 if user == leaders[1][1] else 2
        if time > leaders[replaced][0]:
            leaders[replaced] = time, user
            leaders.sort(reverse=True)
        return leaders[2][0]

    def forget(self, user: str) -> None:
        self.leaders = [(time, "" if leader == user else leader) for time, leader in self.leaders]
