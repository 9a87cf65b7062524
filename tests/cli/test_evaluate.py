import csv
import json

import pytest
from click.testing import CliRunner
from msgspec.structs import astuple

from tests.support.scenes import HOUR, at
from whenwhere.cli import main


@pytest.fixture
def evaluate(tmp_path):
    def run(pairs, days):
        """Each pair of friends meets every day, at a slightly different time and one of three places."""
        rows = [
            astuple(at(day * 24 * HOUR + (day * 7919 * (i + 1)) % 5003, f"{i}{side}", 1000 * (3 * i + day % 3)))[:4]
            for i in range(pairs)
            for day in range(days)
            for side in "ab"
        ]
        files = {
            "<b>.csv": [("time", "user_id", "lat", "lon"), *rows],
            "friends.csv": [("user_id", "friend_id"), *((f"{i}a", f"{i}b") for i in range(pairs))],
        }
        for name, lines in files.items():
            with (tmp_path / name).open("w", newline="") as file:
                csv.writer(file).writerows(lines)
        check_ins, friends, out = (str(tmp_path / name) for name in (*files, "out"))
        return CliRunner().invoke(main, ["evaluate", check_ins, "--friends", friends, "--out", out])

    return run


@pytest.mark.parametrize(("pairs", "days", "figures"), [(1, 2, 4), (3, 12, 5), (1, 80, 7)])
def test_it_reports_as_much_as_the_data_allows(evaluate, tmp_path, pairs, days, figures):
    result = evaluate(pairs, days)
    assert result.exit_code == 0, result.output
    metrics = json.loads((tmp_path / "out" / "metrics.json").read_text())
    assert metrics["data"]["memberships"] == 2 * pairs * days
    assert metrics["without_next_meeting"] == 2 * pairs
    assert metrics["scores"]["companion_present"]["adaptive"]["value"] == 1
    page = (tmp_path / "out" / "report.html").read_text()
    assert page.count("<img") == figures + 1
    assert "&lt;b&gt;.csv" in page
    assert "too little data" in page
    assert ">nan" not in page


def test_without_a_second_meeting_it_says_what_is_missing(evaluate, tmp_path):
    result = evaluate(pairs=2, days=1)
    assert result.exit_code != 0
    assert "2 meetings and nobody met twice" in result.output
    assert not (tmp_path / "out").exists()
