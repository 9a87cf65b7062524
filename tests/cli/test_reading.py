import time
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from whenwhere.cli.options import with_settings
from whenwhere.cli.reading import file_options, load
from whenwhere.errors import UserError
from whenwhere.messages.dialect import PLAIN
from whenwhere.messages.inputs import CheckIn
from whenwhere.settings import InputSettings

HEADER = "user,time,lat,lon\n"


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, text):
    Path(name).write_text(text, encoding="cp1252")
    return Path(name)


@click.command()
@with_settings(InputSettings)
@file_options
def show(dialect, settings):
    click.echo(load(Path("a"), None, dialect).check_ins)


def test_flags_and_variables_settle_a_file():
    save("a", HEADER + "Zoë,03/04/2012 12:00,1,2\n")
    flags = ["--timezone", "Europe/Paris", "--encoding", "cp1252"]
    result = CliRunner().invoke(show, flags, env={"WHENWHERE_DATE_ORDER": "dmy"})
    assert result.stdout == f"[{CheckIn(1333447200.0, 'Zoë', 1.0, 2.0)}]\n"


@pytest.mark.parametrize("flags", [["--timezone", "Mars/Olympus"], ["--timezone", "Europe"], ["--encoding", "hex"]])
def test_unknown_flag_values(flags):
    error = CliRunner().invoke(show, flags).exception
    assert isinstance(error, UserError)
    assert flags[1] in str(error)


def test_bad_rows_and_counts_are_reported(capsys):
    rows = f"a,{time.time() + 60},1,2\na,{time.time() + 600},1,2\n" + "\x1b[2J,1333447200,0,0\n" * 30
    loaded = load(save("a", HEADER + rows), save("b", "user,friend\na,b\nc,\n"), PLAIN)
    assert [len(part) for part in loaded] == [1, 1, 32]
    assert loaded.rejections[-1]["source"] == {"file": "b", "line": 3}
    report = capsys.readouterr().err
    assert report.startswith(
        "a: columns used: 'user' as user_id, time, lat, lon; ignored: none\na: line 3: time: is in"
    )
    assert "a: and 11 more" in report
    assert "a: 1 check-ins, 31 rejected (position 30, future 1)\n" in report
    assert "\x1b" not in report


@pytest.mark.parametrize(("rows", "why"), [("", "no rows"), ("a,1333447200,-97,30\n", "line 2.*swapped")])
def test_nothing_usable_is_an_error(rows, why):
    with pytest.raises(UserError, match=f"a: no usable check-ins; .*{why}"):
        load(save("a", HEADER + rows), None, PLAIN)


def test_ids_that_match_nobody_are_pointed_out(capsys):
    load(save("a", HEADER + "7.0,1333447200,1,2\n"), save("b", "user,friend\n7,8\n"), PLAIN)
    assert "check-ins have '7.0' where friendships have '7'" in capsys.readouterr().err
