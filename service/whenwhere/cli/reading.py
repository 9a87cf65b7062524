"""How every command takes files: the flags, the progress bar and the report of bad rows."""

import time
from collections import Counter
from collections.abc import Callable
from functools import partial, wraps
from pathlib import Path
from typing import Any

import click

from whenwhere.errors import UserError
from whenwhere.messages.dialect import Dialect, make_dialect
lazy from whenwhere.common.progress_bar import progress_bar
lazy from whenwhere.messages.inputs import Friendship
lazy from whenwhere.offline.compile_ahead import compile_ahead
lazy from whenwhere.offline.files.check_ins import read_check_ins
lazy from whenwhere.offline.files.doubts import doubt_ids
lazy from whenwhere.offline.files.friendships import read_friendships
lazy from whenwhere.offline.files.records import Loaded, Read, Reporter, describe
lazy from whenwhere.settings import EngineSettings, MeetingSettings

_ROWS_SHOWN = 20


def file_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Passes on as `dialect` what a file leaves open. It goes below `with_settings`."""

    @click.option("--encoding", envvar="WHENWHERE_ENCODING", default="utf-8", help="Of text files, if not UTF-8.")
    @wraps(command)
    def with_dialect(*args: Any, encoding: str, settings: Any, **rest: Any) -> Any:
        return command(*args, dialect=make_dialect(settings, encoding), settings=settings, **rest)

    return with_dialect


def load(check_ins: Path, friends: Path | None, dialect: Dialect, future_s: float | None = None) -> Loaded:
    """Read the files and report on stderr. `future_s` defaults to the setting of that name."""
    latest_s = time.time() + (MeetingSettings().future_s if future_s is None else future_s)
    visits = read_check_ins(check_ins, dialect, latest_s, _reporter(check_ins))
    _report(check_ins, "check-ins", visits)
    pairs: Read[Friendship] = Read([], [])
    if friends:
        pairs = read_friendships(friends, dialect, _reporter(friends))
        _report(friends, "friendships", pairs)
        for doubt in doubt_ids({visit.user_id for visit in visits.accepted}, pairs.accepted):
            click.echo(f"{friends}: {doubt}", err=True)
    return Loaded(visits.accepted, pairs.accepted, visits.rejections + pairs.rejections)


def compile_models(settings: EngineSettings) -> None:
    compile_ahead(settings, partial(click.echo, err=True))


def _reporter(path: Path) -> Reporter:
    def say(text: str) -> None:
        click.echo(f"{path}: {text}", err=True)

    bar = partial(progress_bar, desc=path.name, unit=" rows", unit_scale=True, leave=False, delay=0.5)
    return Reporter(say, say, lambda rows, size: bar(rows, total=size))


def _report(path: Path, what: str, records: Read[Any]) -> None:
    accepted, rejections = records
    if not accepted:
        why = f"{len(rejections):,} rejected, first {describe(rejections[0])}" if rejections else "it has no rows"
        raise UserError(f"{path}: no usable {what}; {why}")
    for rejected in rejections[:_ROWS_SHOWN]:
        click.echo(f"{path}: {describe(rejected)}", err=True)
    if (more := len(rejections) - _ROWS_SHOWN) > 0:
        click.echo(f"{path}: and {more:,} more; `whenwhere run` lists them all in rejected.jsonl", err=True)
    causes = ", ".join(f"{cause} {n:,}" for cause, n in Counter(r["cause"] for r in rejections).most_common())
    counts = f"{len(accepted):,} {what}, {len(rejections):,} rejected"
    click.echo(f"{path}: {counts}" + (f" ({causes})" if causes else ""), err=True)
