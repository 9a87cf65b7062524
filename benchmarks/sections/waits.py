"""The other things that a user waits for: commands, a worker's start, and recovery."""

import time
from collections.abc import Iterator

from benchmarks.bench import Bench
from benchmarks.deployment import Deployment
from benchmarks.live import couples, send_paced
from benchmarks.meter import Meter
from benchmarks.tables import Table
from benchmarks.timing import Took, time_command
from tests.support.service import COMMAND
from whenwhere.messages.inputs import CheckIn

WORKER_METHOD = (
    "A start lasts until the worker logs that it is ready. Recovery lasts from the signal until two friends who "
    "check in just after it have their predictions in Kafka; after a kill, most of that is the session timeout."
)
_READY = "worker ready"
_SETTLE_S = 3


def measure(bench: Bench) -> Iterator[Table]:
    yield _commands(bench)
    yield _workers(bench)


def _commands(bench: Bench) -> Table:
    load = bench.loads.gowalla.first(20_000) if bench.quick else bench.loads.gowalla
    table = Table("Commands", notes=[f"From start to exit, on {load.name} as CSV."])
    out = "--out", bench.folder / "out"

    def add(name: str, took: Took) -> None:
        table.rows.append({"Command": f"`{name}`", "Wall, s": took.wall_s, "CPU, s": took.cpu_s})

    with bench.attempt(table, "--help"):
        add("--help", min(time_command("--help") for _ in range(5)))
    with bench.attempt(table, "the commands that read files"):
        files = load.write(bench.folder)
        with bench.attempt(table, "publish"), bench.deployment() as deployment:
            add("publish", time_command("publish", *files, env=deployment.env()))
        stops, whole = map(bench.loads.file, ["stops/austin-stops.txt", "gowalla-1000/checkins.csv.gz"])
        commands = {
            "run": ["run", *files, *out],
            "run --model paper": ["run", *files, *out, "--model", "paper"],
            "run --stops austin-stops.txt": ["run", *files, *out, "--stops", stops],
            "evaluate": ["evaluate", *files, *out],
            "study --min-active-days 30": ["study", whole, *out, "--min-active-days", 30],
            "fit": ["fit", *files, "--out", bench.folder / "weights.json"],
        }
        for name, words in commands.items():
            with bench.attempt(table, name):
                add(name, time_command(*words))
    return table


def _workers(bench: Bench) -> Table:
    table = Table("Start and recovery", notes=[WORKER_METHOD])
    with bench.attempt(table, "workers"), bench.deployment() as deployment:
        for name, seconds in _starts_and_recoveries(bench, deployment):
            table.rows.append({"Wait": name, "Seconds": seconds})
    return table


def _starts_and_recoveries(bench: Bench, deployment: Deployment) -> Iterator[tuple[str, float]]:
    friendships, meetings = couples(3)
    deployment.publish_friendships(friendships)
    meter = deployment.start(command=["env", f"NUMBA_CACHE_DIR={bench.folder / 'no-kernels'}", *COMMAND])
    yield "first start, which compiles the kernels", (meter.until_logged(_READY) - meter.began).wall_s
    deployment.stop()
    meter = deployment.start()
    yield "later start", (meter.until_logged(_READY) - meter.began).wall_s

    began = time.monotonic()
    deployment.stop()
    yield "SIGTERM and restart", _served(deployment, deployment.start(), meetings[0]) - began

    began = time.monotonic()
    deployment.workers[-1].process.kill()
    yield "SIGKILL and restart", _served(deployment, deployment.start(), meetings[1]) - began

    second = deployment.start()
    second.until_logged(_READY)
    time.sleep(_SETTLE_S)
    began = time.monotonic()
    deployment.workers[-2].process.kill()
    yield "SIGKILL of one of two workers", _served(deployment, second, meetings[2]) - began


def _served(deployment: Deployment, meter: Meter, meeting: list[CheckIn]) -> float:
    """When the predictions of a meeting that happens now have been delivered."""
    expected = deployment.count("predictions") + len(meeting)
    send_paced(deployment, "checkins", [meeting], 0)
    return meter.until(lambda: deployment.has_finished("predictions", expected)).wall_s
