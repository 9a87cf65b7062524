import json
import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.programs import run_program
from tests.support.service import Service


def test_the_readmes_first_meeting(kafka, redis_server, tmp_path, pytestconfig):
    run_program("kcat", "-V")
    [script] = re.findall(r"```sh\n(now=.*?)```", (pytestconfig.rootpath / "README.md").read_text(), re.DOTALL)
    with Service(kafka.address, redis_server.url, tmp_path, topic_prefix="", key_prefix="whenwhere") as service:
        service.start_worker().wait_ready()
        env = service.env() | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        shown = subprocess.run(["bash", "-ec", script], env=env, capture_output=True, text=True, timeout=120)
    assert shown.returncode == 0, shown.stderr
    lines = shown.stdout.splitlines()
    assert sorted(json.loads(line)["user_id"] for line in lines[:2]) == ["ana", "bo"]
    assert "prediction" in lines[2:]
