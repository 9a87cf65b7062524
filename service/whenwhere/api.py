"""The service's engine for notebooks and scripts: no servers, and the same messages out."""

import time
from typing import NamedTuple

from whenwhere.errors import UserError
from whenwhere.messages.outputs import Meeting, Predictability, Prediction, Rejection
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.dialect import DateOrder, make_dialect
from whenwhere.offline.files.formats import Data
from whenwhere.offline.files.friendships import read_friendships
from whenwhere.offline.replay import Replay
from whenwhere.offline.run import BATCH
from whenwhere.settings import EngineSettings


class Result(NamedTuple):
    """What the service would have written to its three output topics."""

    meetings: list[Meeting]
    predictions: list[Prediction]
    rejections: list[Rejection]

    def __repr__(self) -> str:
        # A notebook prints the last value of a cell, and these lists can run to megabytes.
        return f"<Result: {', '.join(f'{len(items):,} {name}' for name, items in self._asdict().items())}>"


class Engine:
    """Remembers everything that it has been fed.

    Data is a path, a pandas or polars data frame, a dictionary, or an iterable of dictionaries.
    `timezone`, `date_order` and `encoding` do what the command line's flags of those names do.
    """

    def __init__(
        self,
        settings: EngineSettings | None = None,
        *,
        timezone: str | None = None,
        date_order: DateOrder | None = None,
        encoding: str = "utf-8",
    ) -> None:
        self._settings = settings or EngineSettings()
        self._dialect = make_dialect(timezone, date_order, encoding)
        self._replay = Replay(self._settings)
        self._finished = False

    def befriend(self, friendships: Data) -> list[Rejection]:
        """Begin or end friendships, and return the rows that could not be used."""
        accepted, rejections = read_friendships(friendships, self._dialect)
        self._replay.befriend(accepted)
        return rejections

    def feed(self, check_ins: Data) -> Result:
        """Apply these check-ins in time order, after all that were fed before.

        The predictions include the revisions that changes of friends have called for since the last call.
        """
        if self._finished:
            raise UserError("this engine has finished; make a new one")
        accepted, rejections = read_check_ins(check_ins, self._dialect, time.time() + self._settings.future_s)
        result = Result([], [], rejections)
        for start in range(0, len(accepted) or 1, BATCH):
            output = self._replay.feed(accepted[start : start + BATCH])
            result.meetings.extend(output.meetings)
            result.predictions.extend(output.predictions)
        return result

    def finish(self) -> Result:
        """End the meetings that are still open. Nothing can be fed afterwards."""
        self._finished = True
        output = self._replay.finish(time.time())
        return Result(output.meetings, output.predictions, [])

    def predictability(self) -> dict[str, Predictability]:
        """The entropies and accuracies, as of now, of everyone who has checked in."""
        return dict(self._replay.people())
