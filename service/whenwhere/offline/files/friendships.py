"""Friendships from a table."""

from whenwhere.messages import standing
from whenwhere.messages.inputs import Friendship, parse_friendship
from whenwhere.offline.files.columns import DATE, TIME, USER, Layout
from whenwhere.offline.files.dialect import PLAIN, Dialect
from whenwhere.offline.files.formats import Data
from whenwhere.offline.files.records import ProgressBar, Read, read_records
from whenwhere.offline.files.table import Cells
from whenwhere.offline.files.times import TimeReader, joined
from whenwhere.offline.files.values import identifier, is_blank

_FIRST = "userid1 user1 user1id usera useraid uid1 id1 person1 node1 friend1 source src from fromnodeid a u"
_SECOND = "userid2 user2 user2id userb userbid uid2 id2 person2 node2 friend2 target dst to tonodeid b v"

LAYOUT = Layout(
    names={
        "user_id": f"{USER} {_FIRST}",
        "friend_id": f"friendid friend frienduserid fid {_SECOND}",
        "time": f"{TIME} since",
        "date": DATE,
        **{field: field for field in standing.FIELDS},
    },
    required=("user_id", "friend_id"),
    headerless={2: "user friend"},
)


def read_friendships(data: Data, dialect: Dialect = PLAIN, progress: ProgressBar | None = None) -> Read[Friendship]:
    """The friendships in the order given, since a later row can undo an earlier one."""
    return read_records(data, LAYOUT, _parse, dialect, progress)


def _parse(cells: Cells, utc: bool, times: TimeReader) -> Friendship:
    user, friend, time = (
        cells.pop("user_id"),
        cells.pop("friend_id"),
        joined(cells.pop("date", ""), cells.pop("time", "")),
    )
    message = {"user_id": identifier(user), "friend_id": identifier(friend), "time": times.read(time, utc)}
    if cells:
        message["active"] = standing.stands({field: None if is_blank(cell) else cell for field, cell in cells.items()})
    return parse_friendship(message)
