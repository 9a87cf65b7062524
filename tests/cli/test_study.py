import csv
import json
from itertools import chain

import pytest
from click.testing import CliRunner
from msgspec.structs import astuple

from whenwhere.cli import main
from whenwhere.messages.inputs import CheckIn
from whenwhere.offline.simulation.world import World


@pytest.fixture(scope="module")
def check_ins(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "<b>city.csv"
    with path.open("w", newline="") as file:
        rows = chain.from_iterable(World(500).check_ins(1.7e9, 1.7e9 + 20 * 86_400))
        csv.writer(file).writerows([CheckIn.__struct_fields__, *map(astuple, rows)])
    return path


def test_writes_the_report_and_its_numbers(check_ins, tmp_path):
    result = CliRunner().invoke(main, ["study", str(check_ins), "--out", str(tmp_path), "--min-active-days", "10"])
    assert result.exit_code == 0, result.output
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["people_in_bins"] <= metrics["people"] < metrics["people_seen"] == 500
    assert metrics["fitted"]["curve"]["slope"] < 0
    page = (tmp_path / "report.html").read_text()
    assert page.count("<figcaption") == 6
    assert "&lt;b&gt;city.csv" in page


def test_by_default_it_asks_for_fewer_days_and_says_so(check_ins, tmp_path):
    result = CliRunner().invoke(main, ["study", str(check_ins), "--out", str(tmp_path), "--h3-resolution", "8"])
    assert result.exit_code == 0, result.output
    assert json.loads((tmp_path / "metrics.json").read_text())["min_active_days"] == 14
    assert "--min-active-days 14 --h3-resolution 8, and otherwise" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize("name", ["gowalla-1000", "gowalla-nyc"])
def test_default_settings_give_a_report_on_real_check_ins(shared_data, tmp_path, name):
    result = CliRunner().invoke(main, ["study", str(shared_data / name / "checkins.csv.gz"), "--out", str(tmp_path)])
    assert result.exit_code == 0, result.output
    assert "Does entropy tell accuracy? Yes." in result.output


def test_a_filter_that_leaves_too_few_gets_a_message_and_no_report(check_ins, tmp_path):
    result = CliRunner().invoke(main, ["study", str(check_ins), "--out", str(tmp_path), "--min-active-days", "150"])
    assert result.exit_code != 0
    assert "--min-active-days 14 keeps" in result.output
    assert not list(tmp_path.iterdir())
