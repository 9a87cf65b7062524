"""Runs the streaming peer, and times it as the worker is timed."""

import json
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from benchmarks.backlog import Phase
from benchmarks.bench import Bench
from benchmarks.deployment import Deployment
from benchmarks.environments import PEERS, python_for
from benchmarks.loads import Load
from benchmarks.meter import Meter


def quix_river(bench: Bench, load: Load) -> Phase:
    """One partition keeps time order, which Quix would not restore."""
    # Quix needs rocksdict, which has no build for Python 3.15.
    python, check_ins = python_for("quix_river", base="python3.14"), list(load.check_ins())
    people = {check_in.user_id for check_in in check_ins}
    friends = bench.folder / "friends.json"
    friends.write_text(json.dumps([pair[:2] for pair in load.friendships() if people.issuperset(pair[:2])]))
    with bench.deployment() as deployment:
        messages = deployment.publish_check_ins(check_ins, partitions=1)
        servers = [deployment.settings[name] for name in ("kafka", "redis", "topic_prefix")]
        with _running(bench, deployment, [python, PEERS / "quix_river.py", *servers, friends, messages]) as meter:
            return _phase(meter, messages)


@contextmanager
def _running(bench: Bench, deployment: Deployment, command: list) -> Iterator[Meter]:
    log = bench.folder / "peer.log"
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), cwd=bench.folder, stdout=output, stderr=output)
    try:
        yield Meter([(process, log)], *deployment.servers)
    finally:
        process.kill()
        process.wait()


def _phase(meter: Meter, messages: int) -> Phase:
    began = meter.until_logged("first message")
    ended = meter.until_logged("last message")
    return Phase(messages, (began - meter.began).wall_s, ended - began, meter.memory_mb)
