"""Friendships from a table."""

from whenwhere.messages.cells import FRIENDSHIPS, friendship_of, with_row
from whenwhere.messages.dialect import PLAIN, Dialect
from whenwhere.messages.inputs import Friendship
from whenwhere.offline.files.formats import Data
from whenwhere.offline.files.records import LOGGED, Read, Reporter, read_records


def read_friendships(data: Data, dialect: Dialect = PLAIN, reporter: Reporter = LOGGED) -> Read[Friendship]:
    """The friendships in the order given, since a later row can undo an earlier one."""
    return read_records(data, with_row(FRIENDSHIPS.mapped(dialect.friend_fields)), friendship_of, dialect, reporter)
