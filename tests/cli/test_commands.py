import json
import os
import subprocess
import sys

import pytest
from click.testing import CliRunner

from tests.support.servers import free_port
from tests.support.service import Service
from whenwhere.cli import main

CHECK_INS = """user_id,time,lat,lon
a,2020-01-01T12:00:00Z,30,-97
b,2020-01-01T12:05:00Z,30,-97
c,2020-01-01T12:06:00Z,0,0
"""


@pytest.fixture
def files(tmp_path):
    (tmp_path / "checkins.csv").write_text(CHECK_INS)
    (tmp_path / "friends.csv").write_text("user_id,friend_id\na,b\n")
    return [str(tmp_path / "checkins.csv"), "--friends", str(tmp_path / "friends.csv")]


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="needs Linux's list of threads")
def test_a_command_starts_no_threads_for_blas():
    code = "import whenwhere.cli, numpy, os; print(len(os.listdir('/proc/self/task')))"
    env = {name: value for name, value in os.environ.items() if not name.endswith("_NUM_THREADS")}
    assert subprocess.check_output([sys.executable, "-c", code], env=env, text=True) == "1\n"


def test_help_lists_every_command_without_loading_the_heavy_libraries():
    shown = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "whenwhere", "--help"], capture_output=True, text=True
    )
    assert all(f"  {name} " in shown.stdout for name in main.list_commands(None))
    imported = {line.split("|")[-1].strip() for line in shown.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "numba", "faust", "redis", "duckdb", "aiokafka"}


def test_run_writes_its_four_files(files, tmp_path):
    assert CliRunner().invoke(main, ["run", *files, "--out", str(tmp_path / "out")]).exit_code == 0
    out = {path.stem: list(map(json.loads, path.read_text().splitlines())) for path in (tmp_path / "out").iterdir()}
    assert [meeting["status"] for meeting in out["meetings"]] == ["started", "ended"]
    assert [prediction["as_of"] for prediction in out["predictions"]] == ["2020-01-01T12:05:00Z"] * 2
    assert [rejection["source"]["line"] for rejection in out["rejected"]] == [4]
    assert [(person["user_id"], person["predictability"]["visits"]) for person in out["people"]] == [("a", 1), ("b", 1)]


@pytest.mark.parametrize(
    ("words", "environment", "advice"),
    [
        (["run", "missing.csv", "--out", "out"], {}, "missing.csv"),
        (["run", "x", "--out", "out", "--reach-m", "far"], {}, "--reach-m"),
        (["worker"], {"WHENWHERE_MODEL": "oracle"}, "WHENWHERE_MODEL"),
        (["worker"], {"WHENWHERE_KAFKA": "127.0.0.1:{port}"}, "--kafka"),
        (["status"], {"WHENWHERE_KAFKA": "127.0.0.1:{port}"}, "--kafka"),
        (["tail"], {"WHENWHERE_KAFKA": "127.0.0.1:{port}"}, "--kafka"),
        (["tail"], {"WHENWHERE_KAFKA": "127.0.0.1:port"}, "--kafka"),
        (["inspect", "a"], {"WHENWHERE_REDIS": "redis://:hunter2@127.0.0.1:{port}"}, "--redis"),
        (["inspect", "a"], {"WHENWHERE_REDIS": "127.0.0.1:{port}"}, "redis://"),
    ],
)
def test_an_error_is_one_line_that_says_what_to_do(words, environment, advice, monkeypatch):
    for name, value in environment.items():
        monkeypatch.setenv(name, value.format(port=free_port()))
    result = subprocess.run([sys.executable, "-m", "whenwhere", *words], capture_output=True, text=True)
    [line] = result.stderr.splitlines()
    assert result.returncode == 1
    assert advice in line
    assert "hunter2" not in line


def test_publish_tail_and_status_against_a_worker(files, kafka, redis_server, tmp_path):
    with Service(kafka.address, redis_server.url, tmp_path) as service:
        assert "Published 2 check-ins and 1 friendships" in service.command("publish", *files).stdout
        waiting = json.loads(service.command("status", "--json").stdout)
        assert (waiting["workers"], waiting["lag"][f"{service.topic_prefix}checkins"]) == (0, 2)
        service.start_worker()
        service.wait_done()
        tailed = service.command("tail", "--from-start", "--count", 2).stdout.splitlines()
        assert sorted(json.loads(line)["user_id"] for line in tailed) == ["a", "b"]
        assert "meetings 1, predictions 2" in service.command("status").stdout
