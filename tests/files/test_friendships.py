import pytest

from whenwhere.errors import UserError
from whenwhere.files.dialect import make_dialect
from whenwhere.files.friendships import read_friendships


@pytest.mark.parametrize("header", ["", "userid1 userid2\n", "Source Target\n", "# FromNodeId ToNodeId\n"])
@pytest.mark.parametrize("separator", ",;\t ")
def test_edge_lists(save, header, separator):
    text = (header + "9 007\n7 9\n").replace(" ", separator).replace(f"#{separator}", "# " * (separator != " "))
    assert read_friendships(save(text)) == ([("9", "007", True, None), ("7", "9", True, None)], [])


def test_active_and_time_are_optional_in_each_row(save):
    path = save("user,friend,active,since\na,b,,\na,b,FALSE,2012-04-03\na,c,1,1333447200\na,d,maybe,\na,,,\n")
    accepted, rejections = read_friendships(path, make_dialect("UTC", None, "utf-8"))
    assert accepted == [("a", "b", True, None), ("a", "b", False, 1333411200), ("a", "c", True, 1333447200)]
    assert {r["source"]["line"]: r["reason"].split(":")[0] for r in rejections} == {5: "active", 6: "friend_id"}


@pytest.mark.parametrize("text", ["left,right\n1,2\n", "user,buddy\n1,2\n", "1,2,0\n1,3,1\n"])
def test_unknown_columns_are_not_guessed(save, text):
    with pytest.raises(UserError, match=r"no column for .*friend_id"):
        read_friendships(save(text))
