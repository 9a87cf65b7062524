"""Made-up pairs of friends whose forecasts are sure to beat the simple rules, or to lose to them."""

import csv

import numpy as np
from click.testing import CliRunner
from msgspec.structs import astuple

from tests.support.scenes import HOUR, at
from whenwhere.cli import main
from whenwhere.messages.inputs import Friendship


def clockwork(pair, day):
    """Every 31 hours, which the rules get right and no daily habit explains. As (seconds, metres north)."""
    return [(day * 31 * HOUR + pair * 60, 5000 * pair)]


def lunch_and_dinner(pair, day):
    """Short and long gaps in turn, at two places in turn, which no rule can follow."""
    jitter = np.random.default_rng([pair, day]).normal(0, 1200, 2).round()
    return [((day * 24 + hour) * HOUR + jitter[i], 5000 * pair + 2000 * i) for i, hour in enumerate((5, 11))]


def check_ins_of(diary, pairs, days):
    return sorted(
        at(float(seconds), f"{pair}{side}", north_m)
        for pair in range(pairs)
        for day in range(days)
        for seconds, north_m in diary(pair, day)
        for side in "ab"
    )


def friendships_of(pairs):
    return [Friendship(f"{pair}a", f"{pair}b") for pair in range(pairs)]


def write_files(folder, diary, pairs, days):
    """The arguments that name the files."""
    rows = [astuple(one)[:4] for one in check_ins_of(diary, pairs, days)]
    files = {
        folder / "<b>`x`.csv": [("time", "user_id", "lat", "lon"), *rows],
        folder / "friends.csv": [("user_id", "friend_id"), *(one[:2] for one in friendships_of(pairs))],
    }
    for path, lines in files.items():
        with path.open("w", newline="") as file:
            csv.writer(file).writerows(lines)
    check_ins, friends = map(str, files)
    return [check_ins, "--friends", friends]


def evaluate(folder, diary, pairs, days, *flags):
    """Runs the command, which writes to `folder / "out"`."""
    files = write_files(folder, diary, pairs, days)
    return CliRunner().invoke(main, ["evaluate", *files, "--out", str(folder / "out"), *flags])
