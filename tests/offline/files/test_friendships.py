import json

import pytest

from whenwhere.errors import UserError
from whenwhere.messages.dialect import make_dialect
from whenwhere.messages.inputs import parse_friendship
from whenwhere.offline.files.friendships import read_friendships
from whenwhere.settings import InputSettings


@pytest.mark.parametrize("header", ["", "userid1 userid2\n", "Source Target\n", "# FromNodeId ToNodeId\n"])
@pytest.mark.parametrize("separator", ",;\t ")
def test_edge_lists(save, header, separator):
    text = (header + "9 007\n7 9\n").replace(" ", separator).replace(f"#{separator}", "# " * (separator != " "))
    assert read_friendships(save(text)) == ([("9", "007", True, None), ("7", "9", True, None)], [])


def test_active_and_time_are_optional_in_each_row(save):
    path = save("user,friend,active,since\na,b,,\na,b,FALSE,2012-04-03\na,c,1,1333447200\na,d,maybe,\na,,,\n")
    accepted, rejections = read_friendships(path, make_dialect(InputSettings(timezone="UTC")))
    assert accepted == [("a", "b", True, None), ("a", "b", False, 1333411200), ("a", "c", True, 1333447200)]
    assert {r["source"]["line"]: r["reason"].split(":")[0] for r in rejections} == {5: "active", 6: "friend_id"}


@pytest.mark.parametrize("text", ["left,right\n1,2\n", "user,buddy\n1,2\n", "1,2,0\n1,3,1\n"])
def test_unknown_columns_are_not_guessed(save, text):
    with pytest.raises(UserError, match=r"no column for .*friend_id"):
        read_friendships(save(text))


@pytest.mark.parametrize(
    ("column", "standing", "denying"),
    [
        ("status", ["accepted", "Active", ""], ["blocked", "PENDING", "request_pending", "declined"]),
        ("Friendship State", ["confirmed"], ["requested"]),
        ("is_active", ["true", "1", "NULL"], ["false", "0"]),
        ("isBlocked", ["f", ""], ["t"]),
        ("accepted", ["yes"], ["no"]),
        ("deleted_at", ["", "\\N"], ["2024-05-17"]),
        ("accepted_at", ["2024-05-17"], ["", "NULL"]),
        ("action", ["add", "anything"], ["unfriend", "friend.removed"]),
    ],
)
def test_files_and_the_topic_agree_on_what_denies_a_friendship(save, column, standing, denying):
    for value in standing + denying:
        expected = ("a", "b", value in standing, None)
        assert read_friendships(save(f"user_id,friend_id,{column}\na,b,{value}\n")) == ([expected], [])
        assert parse_friendship(json.dumps({"user_id": "a", "friend_id": "b", column: value}).encode()) == expected


@pytest.mark.parametrize(
    "fields",
    [{"is_active": False}, {"isActive": 0}, {"active": True, "status": "blocked"}, {"accepted_at": None}],
    ids=str,
)
def test_one_denial_outweighs_all_else(fields):
    message = {"user_id": "a", "friend_id": "b"} | fields
    assert parse_friendship(json.dumps(message).encode()) == ("a", "b", False, None)
    assert read_friendships([message]) == ([("a", "b", False, None)], [])


@pytest.mark.parametrize("status", ["2", "1", "not accepted", "abgelehnt"])
def test_a_status_that_is_not_understood_makes_no_friends(save, status):
    accepted, [rejected] = read_friendships(save(f"user_id,friend_id,status\na,b,{status}\na,c,accepted\n"))
    assert accepted == [("a", "c", True, None)]
    assert rejected["reason"].startswith("status: should be a word")
