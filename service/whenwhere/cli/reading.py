"""How every command takes files: the flags, the progress bar and the report of bad rows."""

import time
from collections import Counter
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import click

from whenwhere.errors import UserError
from whenwhere.offline.files.dialect import DateOrder, Dialect, make_dialect

if TYPE_CHECKING:
    from whenwhere.messages.inputs import CheckIn, Friendship
    from whenwhere.messages.outputs import Rejection
    from whenwhere.offline.files.records import ProgressBar, Read

_ROWS_SHOWN = 20


class Loaded(NamedTuple):
    check_ins: list["CheckIn"]
    """In the order of a replay, without exact repeats."""
    friendships: list["Friendship"]
    rejections: list["Rejection"]


def file_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the flags that settle what a file leaves open, and pass them on as `dialect`."""

    def option(flag: str, **details: Any) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        return click.option(f"--{flag}", envvar=f"WHENWHERE_{flag.upper().replace('-', '_')}", **details)

    @option("timezone", metavar="ZONE", help="Zone of times that carry none, such as UTC or Europe/Paris.")
    @option("date-order", type=click.Choice(get_args(DateOrder)), help="How to read dates like 01/02/2024.")
    @option("encoding", metavar="NAME", default="utf-8", help="Encoding of text files, if not UTF-8.")
    @wraps(command)
    def with_dialect(*args: Any, timezone: str | None, date_order: DateOrder | None, encoding: str, **rest: Any) -> Any:
        return command(*args, dialect=make_dialect(timezone, date_order, encoding), **rest)

    return with_dialect


def load(check_ins: Path, friends: Path | None, dialect: Dialect, future_s: float | None = None) -> Loaded:
    """Read the files and report on stderr. `future_s` defaults to the setting of that name."""
    from whenwhere.offline.files.check_ins import read_check_ins
    from whenwhere.offline.files.friendships import read_friendships
    from whenwhere.offline.files.records import Read
    from whenwhere.settings import MeetingSettings

    latest_s = time.time() + (MeetingSettings().future_s if future_s is None else future_s)
    visits = read_check_ins(check_ins, dialect, latest_s, _progress(check_ins))
    _report(check_ins, "check-ins", visits)
    pairs: Read[Friendship] = Read([], [])
    if friends:
        pairs = read_friendships(friends, dialect, _progress(friends))
        _report(friends, "friendships", pairs)
        named = {person for pair in pairs.accepted for person in (pair.user_id, pair.friend_id)}
        if not any(visit.user_id in named for visit in visits.accepted):
            click.echo(f"{friends}: nobody in it has a check-in; ids must be written alike in both", err=True)
    return Loaded(visits.accepted, pairs.accepted, visits.rejections + pairs.rejections)


def _progress(path: Path) -> "ProgressBar":
    from tqdm import tqdm

    return lambda rows, size: tqdm(
        rows, path.name, size, unit=" rows", unit_scale=True, leave=False, disable=None, delay=0.5
    )


def _report(path: Path, what: str, records: "Read[Any]") -> None:
    from whenwhere.offline.files.records import describe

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
