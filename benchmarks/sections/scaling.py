"""How the work spreads over workers, partitions and Redis nodes, and what a large deployment would take."""

import signal
import time
from collections import Counter
from collections.abc import Iterator
from functools import partial

import h3
import psutil

from benchmarks.backlog import WORK_BEGINS, Backlog, import_friendships, verify
from benchmarks.bench import Bench
from benchmarks.deployment import Deployment
from benchmarks.loads import Load, simulated
from benchmarks.meter import cpu_s
from benchmarks.tables import Table
from tests.support.cluster import Cluster
from tests.support.servers import Redis
from whenwhere.messages.batches import shard_of

TARGET_RATE = 100_000
PHONES = 10_000_000
BUSY_SHARE = 0.7
PARTITIONS = 12, 48
_SETTLE_S = 3

SPREAD_METHOD = "The busiest partition's load over the mean; 1 is even."
WORKERS_METHOD = (
    "On {load}. The workers are paused while the backlog is published, and so start on it together; `settle_s` is 1, "
    "so that they do not then wait for more. Wall time can fall only while "
    "there are idle cores; total CPU shows what sharing the work costs."
)
PRIMARIES_METHOD = "One worker on {load}. Each primary of the cluster has a replica, whose work is not counted."
SIZING_METHOD = (
    "From CPU time with full batches. A ceiling is the rate at which that part alone fills a core. The intake is "
    "charged the whole event loop, and the predictor and Redis the refresh. The cores are an estimate, not a "
    f"measurement: they keep each {BUSY_SHARE:.0%} busy."
)


def measure(bench: Bench) -> Iterator[Table]:
    yield _spread(bench)
    yield _workers(bench)
    yield _primaries(bench)
    sizes = {
        f"{TARGET_RATE:,} check-ins a second": (bench.loads.large, TARGET_RATE),
        f"{PHONES:,} phones, each with a fix every five minutes": (bench.loads.phones, PHONES / 300),
    }
    for title, (load, rate) in sizes.items():
        yield Table(f"An estimate for {title}", _sizing(bench.backlog(load), rate), [f"On {load.name}.", SIZING_METHOD])


def _primaries(bench: Bench) -> Table:
    load = simulated(2000 if bench.quick else 100_000, hours=9, cities=48, areas=True)
    table = Table("One and three Redis primaries", notes=[PRIMARIES_METHOD.format(load=load.name)])
    for kind in Redis, Cluster:
        with bench.attempt(table, kind.__name__), kind() as servers:
            nodes = servers.primaries if kind is Cluster else [servers]
            with Deployment(bench.kafka, nodes[0], bench.folder) as deployment:
                deployment.use_cluster()
                import_friendships(deployment, load)
                published = deployment.publish_check_ins(load.check_ins())
                meter, before = deployment.start(), [cpu_s(psutil.Process(node.process.pid)) for node in nodes]
                began = meter.until_logged(WORK_BEGINS)
                cost = meter.until(partial(deployment.has_finished, "check_ins", published)) - began
                for number, (node, earlier_s) in enumerate(zip(nodes, before, strict=True), 1):
                    costs = {"Redis": cpu_s(psutil.Process(node.process.pid)) - earlier_s, "Worker": cost.worker_s}
                    table.rows.append(
                        {
                            "Primary": f"{number} of {len(nodes)}",
                            "MB": node.client().info()["used_memory_dataset"] / 1e6,
                        }
                        | {f"{name} CPU, µs each": spent_s / published * 1e6 for name, spent_s in costs.items()}
                    )
    return table


def _spread(bench: Bench) -> Table:
    table = Table("Spread over partitions", notes=[SPREAD_METHOD])

    def add(name: str, weights: Counter[str]) -> None:
        table.rows.append({"Keys": name} | {f"{n} partitions": _unevenness(weights, n) for n in PARTITIONS})

    add("1,000,000 equally busy people", Counter(map(str, range(1_000_000))))
    for count in 50, 500:
        add(f"{count} equally busy areas", Counter(f"city-{number}" for number in range(count)))
    with bench.attempt(table, "gowalla-1000"):
        check_ins = bench.loads.gowalla.check_ins()
        add("the people of gowalla-1000", Counter(check_in.user_id for check_in in check_ins))
        regions = Counter(h3.latlng_to_cell(check_in.lat, check_in.lon, 3) for check_in in check_ins)
        add("gowalla-1000, with H3 cells about 120 km wide as areas", regions)
    return table


def _unevenness(weights: Counter[str], partitions: int) -> float:
    loads: Counter[int] = Counter()
    for key, weight in weights.items():
        loads[shard_of(key) % partitions] += weight
    return max(loads.values()) * partitions / loads.total()


def _workers(bench: Bench) -> Table:
    load = simulated(2400 if bench.quick else 24_000, hours=72, cities=48, areas=True)
    table = Table("One to four workers", notes=[WORKERS_METHOD.format(load=load.name)])
    for workers in (1, 2) if bench.quick else (1, 2, 3, 4):
        with bench.attempt(table, f"{workers} workers"):
            table.rows.append({"Workers": workers} | _shared_backlog(bench, load, workers))
    return table.with_ratio("Workers' CPU, µs each", "Times one worker's")


def _shared_backlog(bench: Bench, load: Load, workers: int) -> dict:
    check_ins = list(load.check_ins())
    with bench.deployment() as deployment:
        deployment.settings["settle_s"] = 1
        friendships = deployment.publish_friendships(load.friendships())
        meter = deployment.start(workers)
        meter.until_logged("worker ready")
        meter.until(lambda: deployment.has_finished("friendships", friendships))
        time.sleep(_SETTLE_S)
        for worker in deployment.workers:
            worker.process.send_signal(signal.SIGSTOP)
        published = deployment.publish_check_ins(check_ins)
        began = meter.read()
        for worker in deployment.workers:
            worker.process.send_signal(signal.SIGCONT)
        cost = meter.until(lambda: deployment.has_finished("check_ins", published)) - began
        verify(deployment, published)
    return {
        "Wall, s": cost.wall_s,
        "Redis CPU, µs each": cost.redis_s / published * 1e6,
        "Workers' CPU, µs each": cost.worker_s / published * 1e6,
    }


def _sizing(backlog: Backlog, rate: float) -> list[dict]:
    phase, deferred = backlog.check_ins, backlog.deferred
    parts_us = {
        "the intake": backlog.stage_us("intake") + backlog.event_loop_us,
        "one detector partition": backlog.stage_us("detect"),
        "one predictor partition": backlog.stage_us("predict") + backlog.stage_us("refresh"),
        "one Redis": phase.each_us(phase.cost.redis_s + deferred.redis_s),
    }
    return [
        {
            "Part": name,
            "CPU, µs a check-in": each_us,
            "Ceiling, check-ins a second": round(1e6 / each_us, -3),
            "Cores, estimated": rate * each_us / 1e6 / BUSY_SHARE,
        }
        for name, each_us in parts_us.items()
    ]
