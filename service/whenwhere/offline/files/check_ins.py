"""Check-ins from a table."""

from functools import partial
from itertools import groupby

from whenwhere.messages.cells import CHECK_INS, check_in_of
from whenwhere.messages.dialect import PLAIN, Dialect
from whenwhere.messages.inputs import CheckIn
from whenwhere.messages.times import LATEST_S
from whenwhere.offline.files.doubts import doubt_positions, doubt_times
from whenwhere.offline.files.formats import Data
from whenwhere.offline.files.records import LOGGED, Read, Reporter, read_records


def read_check_ins(
    data: Data, dialect: Dialect = PLAIN, latest_s: float = LATEST_S, reporter: Reporter = LOGGED
) -> Read[CheckIn]:
    """The check-ins in the order of a replay, without exact repeats. Any after `latest_s` are rejected."""
    layout, parse = CHECK_INS.mapped(dialect.fields), partial(check_in_of, latest_s=latest_s)
    check_ins, rejections = read_records(data, layout, parse, dialect, reporter)
    check_ins.sort()
    for doubt in *doubt_times(check_ins), *(() if "lat" in dialect.fields else doubt_positions(check_ins)):
        reporter.warn(doubt)
    return Read([one for one, _ in groupby(check_ins)], rejections)
