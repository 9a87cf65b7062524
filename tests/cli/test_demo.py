import json
import os
import re
import shlex
import signal
import socket
import subprocess
import sys
from contextlib import contextmanager, suppress
from itertools import chain
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest
from click.testing import CliRunner
from msgspec.structs import astuple

from tests.support.programs import run_program
from whenwhere.cli import main
from whenwhere.offline.replay import Replay
from whenwhere.offline.simulation.world import World
from whenwhere.settings import EngineSettings

pytestmark = [pytest.mark.servers, pytest.mark.timeout(240)]

NO_PROGRAMS = {"PATH": ""}


@contextmanager
def demo(*arguments, environment=None):
    """Leaving the block waits for the demo to end, and checks that nothing it started is left."""
    command = [sys.executable, "-m", "whenwhere", "demo", *map(str, arguments)]
    env = os.environ | (environment or {})
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=env, start_new_session=True, **output) as process:
        try:
            yield process
            process.wait(60)
            with pytest.raises(ProcessLookupError):
                os.killpg(process.pid, 0)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def read_until(process, text):
    shown = ""
    while text not in shown:
        line = process.stdout.readline()
        assert line, shown
        shown += line
    return shown


def run_printed(shown, program, *more):
    command = shlex.split(re.search(f"{program} .*", shown)[0])
    return run_program(*command, *more, timeout=60)


@pytest.mark.parametrize(("server", "environment"), [("redis-server", {}), ("fakeredis", NO_PROGRAMS)])
def test_the_printed_commands_work_and_ctrl_c_ends_it_all(server, environment):
    with demo(environment=environment | {"WHENWHERE_KAFKA_TLS": "1", "WHENWHERE_TOPIC_PREFIX": "real."}) as process:
        shown = read_until(process, "next meets")
        assert server in shown
        assert "worker: " not in shown
        assert json.loads(run_printed(shown, "kcat", "-c", "1"))["where"]
        read_until(process, "So far")
        assert "real_entropy" in run_printed(shown, "redis-cli")
        servers = dict(re.findall(r"(WHENWHERE_\w+)=(\S+)", shown))
        status = run_program(sys.executable, "-m", "whenwhere", "status", "--json", env=os.environ | servers)
        assert json.loads(status)["counts"]["predictions"] > 0
        with urlopen(re.search(r"http://\S+", shown)[0] + "readyz") as response:
            assert response.status == 200
        os.killpg(process.pid, signal.SIGINT)
        assert process.stdout.read().splitlines()[-1].startswith("Stopped after")
    assert process.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP])
def test_a_signal_while_it_starts_ends_it_all(number):
    with demo() as process:
        read_until(process, "The worker is starting")
        process.send_signal(number)
    assert process.returncode == 0


def test_files_are_played_whole_with_the_settings_given(tmp_path):
    world, replay = World(100, sociability=6), Replay(EngineSettings(reach_m=15))
    friendships = list(chain.from_iterable(world.friendships()))
    check_ins = list(chain.from_iterable(world.check_ins(1.7e9, 1.7e9 + 5 * 86_400)))
    (tmp_path / "f.csv").write_text("user_id,friend_id\n" + "".join(f"{a},{b}\n" for a, b, *_ in friendships))
    (tmp_path / "c.csv").write_text(
        "time,user_id,lat,lon\n"
        + "".join(f"{t:.0f},{user},{lat},{lon}\n" for t, user, lat, lon, *_ in map(astuple, check_ins))
    )
    replay.befriend(friendships)
    predictions = sum(one["cause"] == "meeting" for one in replay.feed(check_ins).predictions)
    flags = "--rate", 5000, "--reach-m", 15, "--default-kind", "check_in"
    with demo(tmp_path / "c.csv", "--friends", tmp_path / "f.csv", *flags) as process:
        shown = read_until(process, f" {predictions} predictions")
        process.terminate()
    assert f"So far {len(check_ins):,} check-ins" in shown


def test_the_token_guards_personal_data_and_the_tile_servers_address():
    tiles = "http://127.0.0.1:1/{z}/{x}/{y}.png"
    with demo("--tile-url", tiles, environment={"WHENWHERE_WEB_TOKEN": "a secret"}) as process:
        shown = read_until(process, "Live page")
        url = re.search(r"http://\S+", shown)[0] + "backdrop.json"
        with pytest.raises(HTTPError, match="401"):
            urlopen(url)
        with urlopen(Request(url, headers={"Authorization": "Bearer a secret"})) as response:
            assert json.load(response)["tile_url"] == tiles
        process.terminate()
        assert "a secret" not in shown + process.stdout.read()


def test_seconds_end_it_all():
    with demo("--seconds", 1) as process:
        assert "Stopped after" in process.stdout.read()
    assert process.returncode == 0


def test_a_worker_that_cannot_start_ends_it_all_with_the_cause():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        with demo("--web-port", port) as process:
            shown = process.stdout.read()
    assert process.returncode == 1
    assert re.search(f"worker: .*{port}.*\nError: The worker stopped", shown)


def test_friends_need_check_ins():
    result = CliRunner().invoke(main, ["demo", "--friends", "friends.csv"])
    assert result.exit_code == 1
    assert "--friends goes with a file of check-ins" in result.output
