"""The service's engine for notebooks and scripts: no servers, and the same messages out."""

import logging
import time
from collections.abc import Mapping, Sequence
from datetime import datetime
from functools import cache
from typing import Any, NamedTuple

import msgspec

from whenwhere.errors import InvalidMessage, UserError
from whenwhere.forecast.weights import Weights
from whenwhere.messages.dialect import Dialect, make_dialect
from whenwhere.messages.inputs import CheckIn, Friendship
from whenwhere.messages.outputs import Meeting, Predictability, Prediction, Rejection, WindowForecast
from whenwhere.messages.times import EARLIEST_S, LATEST_S, TimeReader
from whenwhere.offline.files.check_ins import read_check_ins
from whenwhere.offline.files.doubts import doubt_ids
from whenwhere.offline.files.formats import Data
from whenwhere.offline.files.friendships import read_friendships
from whenwhere.offline.files.records import Reporter
from whenwhere.offline.replay import Replay
from whenwhere.offline.run import BATCH
from whenwhere.settings import DateOrder, EngineSettings, InputSettings
lazy from whenwhere.offline.evaluation.evaluate import all_metrics, forecast_rows, record
lazy from whenwhere.offline.fitting.fit import fit as fit_weights

_log = logging.getLogger("whenwhere")
type Time = str | float | datetime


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
    The keywords do what the command line's flags do: `fields={"lat": "coords.latitude"}`.
    """

    def __init__(
        self,
        settings: EngineSettings | None = None,
        *,
        timezone: str | None = None,
        date_order: DateOrder | None = None,
        encoding: str = "utf-8",
        fields: Mapping[str, str] | Sequence[str] = (),
        friend_fields: Mapping[str, str] | Sequence[str] = (),
    ) -> None:
        self._settings = settings or EngineSettings()
        mappings = InputSettings.model_validate({"fields": fields, "friend_fields": friend_fields})
        given = {
            "timezone": timezone,
            "date_order": date_order,
            **mappings.model_dump(include={"fields", "friend_fields"}),
        }
        inputs = self._settings.model_copy(update={name: value for name, value in given.items() if value})
        self._dialect = make_dialect(inputs, encoding)
        self._reporter = Reporter(warn=cache(_log.warning))
        self._friendships: list[Friendship] = []
        self._replay = Replay(self._settings)
        self._finished = False

    def befriend(self, friendships: Data) -> list[Rejection]:
        """Begin or end friendships, and return the rows that could not be used."""
        accepted, rejections = read_friendships(friendships, self._dialect, self._reporter)
        self._replay.befriend(accepted)
        self._friendships += accepted
        return rejections

    def feed(self, check_ins: Data) -> Result:
        """Apply these check-ins in time order, after all that were fed before.

        The predictions include the revisions that changes of friends have called for since the last call.
        """
        if self._finished:
            raise UserError("this engine has finished; make a new one")
        accepted, rejections = read_check_ins(
            check_ins, self._dialect, time.time() + self._settings.future_s, self._reporter
        )
        result = Result([], [], rejections)
        for start in range(0, len(accepted) or 1, BATCH):
            output = self._replay.feed(accepted[start : start + BATCH])
            result.meetings.extend(output.meetings)
            result.predictions.extend(output.predictions)
        if len(accepted) >= len(self._friendships):
            self._doubt_ids()
        return result

    def finish(self) -> Result:
        """End the meetings that are still open. Nothing can be fed afterwards."""
        self._finished = True
        self._doubt_ids()
        output = self._replay.finish(time.time())
        return Result(output.meetings, output.predictions, [])

    def forecast(self, user_id: str, start: Time, end: Time, friend_id: str | None = None) -> WindowForecast:
        """The chance of meeting anyone, or that friend, in a window; and if they do, where and with whom.

        It is as of the latest record that was fed. Times are spelt as in files.
        """
        friend = None if friend_id is None else str(friend_id)
        window = (_seconds(moment, self._dialect) for moment in (start, end))
        return self._replay.answerer().ask(str(user_id), friend, next(window), next(window), self._replay.reached)

    def predictability(self) -> dict[str, Predictability]:
        """The entropies and accuracies, as of now, of everyone who has checked in."""
        return dict(self._replay.people())

    def _doubt_ids(self) -> None:
        """It reads every friendship, and so is left out of small feeds."""
        if len(seen := self._replay.state.logs.keys()) > 1:
            for doubt in doubt_ids(seen, self._friendships):
                self._reporter.warn(doubt)
            self._friendships = []


class Evaluation(NamedTuple):
    metrics: dict[str, Any]
    """As in the command's metrics.json."""
    forecasts: list[dict[str, Any]]
    """A row for each forecast made at a meeting, with its outcome."""

    def __repr__(self) -> str:
        return f"<Evaluation: {len(self.forecasts):,} forecasts>"


def evaluate(
    check_ins: Data,
    friendships: Data,
    settings: EngineSettings | None = None,
    *,
    since: Time | None = None,
    encoding: str = "utf-8",
) -> Evaluation:
    """What `whenwhere evaluate` does, without the page."""
    dialect = make_dialect(settings := settings or EngineSettings(), encoding)
    rows, pairs = _read(check_ins, friendships, dialect, settings)
    recording = record(settings, rows, pairs)
    metrics = all_metrics(recording, pairs, None if since is None else _seconds(since, dialect))
    return Evaluation(msgspec.json.decode(msgspec.json.encode(metrics)), forecast_rows(recording, metrics["since"]))


def fit(
    check_ins: Data,
    friendships: Data,
    settings: EngineSettings | None = None,
    *,
    until: Time | None = None,
    encoding: str = "utf-8",
) -> Weights:
    """What `whenwhere fit` does. `save` writes the result, for the setting `weights`."""
    dialect = make_dialect(settings := settings or EngineSettings(), encoding)
    fitted = fit_weights(
        *_read(check_ins, friendships, dialect, settings), settings, None if until is None else _seconds(until, dialect)
    )
    for warning in fitted.warnings:
        _log.warning(warning)
    return fitted.weights


def _read(
    check_ins: Data, friendships: Data, dialect: Dialect, settings: EngineSettings
) -> tuple[list[CheckIn], list[Friendship]]:
    rows, pairs = (
        read_check_ins(check_ins, dialect, time.time() + settings.future_s),
        read_friendships(friendships, dialect),
    )
    if rejections := rows.rejections + pairs.rejections:
        first = rejections[0]
        _log.warning(
            "%d rows were left out, first line %d: %s", len(rejections), first["source"]["line"], first["reason"]
        )
    if not rows.accepted:
        raise UserError("there is no usable check-in")
    for doubt in doubt_ids({one.user_id for one in rows.accepted}, pairs.accepted):
        _log.warning(doubt)
    return rows.accepted, pairs.accepted


def _seconds(moment: Time, dialect: Dialect) -> float:
    try:
        seconds = TimeReader(dialect).read(moment)
    except InvalidMessage as error:
        raise UserError(str(error)) from None
    if seconds is None or not EARLIEST_S <= seconds <= LATEST_S:
        raise UserError("a time must lie between the years 1981 and 2100")
    return seconds
