"""The other things that a user waits for: commands, a worker's start, and recovery."""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from http.client import HTTPConnection
from statistics import median
from tempfile import mkdtemp

from benchmarks.bench import Bench
from benchmarks.deployment import Deployment
from benchmarks.live import couples, send_paced
from benchmarks.meter import Meter
from benchmarks.tables import Table, spread
from benchmarks.timing import time_command
from tests.support.servers import HOST, free_port
from tests.support.service import COMMAND
from whenwhere.messages.inputs import CheckIn

WORKER_METHOD = (
    "A start lasts until the worker logs that it is ready. Recovery lasts from the signal until two friends who "
    "check in just after it have their predictions in Kafka; after a kill, most of that is the session timeout."
)
API_METHOD = "Over one connection, in turn, for the twenty people of gowalla-1000 with the longest histories."
_READY = "worker ready"
_SETTLE_S = 3


def measure(bench: Bench) -> Iterator[Table]:
    yield _commands(bench)
    yield _in_turn(bench, Table("Start and recovery, s", notes=[WORKER_METHOD]), partial(_starts_and_recoveries, bench))
    yield _api(bench)


def _in_turn(bench: Bench, table: Table, waits: Callable[[Deployment], Iterator[tuple[str, float]]]) -> Table:
    seconds = defaultdict(lambda: defaultdict(list))
    for kind in bench.contenders * bench.rounds:
        with bench.attempt(table, kind.name), bench.deployment(kind) as deployment:
            for name, took_s in waits(deployment):
                seconds[name][kind.name].append(took_s)
    table.rows = [{"Wait": name} | {kind: spread(one) for kind, one in own.items()} for name, own in seconds.items()]
    table.notes.append(bench.rounds_method)
    return table


def _commands(bench: Bench) -> Table:
    load = bench.loads.gowalla.first(40_000) if bench.quick else bench.loads.gowalla
    table = Table("Commands, s", notes=[f"From start to exit, on {load.name} as CSV."])

    def waits(deployment: Deployment) -> Iterator[tuple[str, float]]:
        files, out = load.write(bench.folder), ["--out", bench.folder / "out"]
        commands = {
            "--help": [],
            "publish": files,
            "run": files + out,
            "evaluate": files + out,
            "study": [files[0], *out, "--min-active-days", 1 if bench.quick else 30],
            "fit": [*files, "--out", bench.folder / "weights.json"],
        }
        for name, words in commands.items():
            yield f"`{name}`", time_command(name, *words, env=deployment.env())

    return _in_turn(bench, table, waits)


def _api(bench: Bench) -> Table:
    table = Table("The read API", notes=[API_METHOD])
    with bench.attempt(table, "gowalla-1000"), bench.deployment() as deployment:
        check_ins, port = list(bench.loads.gowalla.check_ins()), free_port()
        deployment.settings["web_port"] = port
        deployment.publish_friendships(bench.loads.gowalla.friendships())
        deployment.publish_check_ins(check_ins)
        meter = deployment.start()
        meter.until(lambda: deployment.has_finished("check_ins", len(check_ins)) and deployment.is_refreshed())
        users = [user for user, _ in Counter(one.user_id for one in check_ins).most_common(20)]
        start = int(check_ins[-1].time) + 86_400
        paths = {"/api/person": "", "/api/forecast": f"&from={start}&to={start + 6 * 3600}"}
        took_ms, connection = defaultdict(list), HTTPConnection(HOST, port)
        for user in users * 10:
            for path, query in paths.items():
                began = time.perf_counter()
                connection.request("GET", f"{path}?user_id={user}{query}")
                if (answer := connection.getresponse()).status != 200 or not answer.read():
                    raise RuntimeError(f"{path} answered {answer.status}")
                took_ms[path].append((time.perf_counter() - began) * 1000)
        table.rows = [{"GET": path, "Median, ms": median(own)} for path, own in took_ms.items()]
    return table.with_ratio("Median, ms", "Times the first")


def _starts_and_recoveries(bench: Bench, deployment: Deployment) -> Iterator[tuple[str, float]]:
    friendships, meetings = couples(3)
    deployment.publish_friendships(friendships)
    meter = deployment.start(command=["env", f"NUMBA_CACHE_DIR={mkdtemp(dir=bench.folder)}", *COMMAND])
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
