"""How cost and memory grow with people and history, and `run` beside the worker."""

from collections.abc import Iterator

import numpy as np

from benchmarks.backlog import Backlog
from benchmarks.bench import Bench
from benchmarks.tables import Table
from benchmarks.timing import time_command

RUN_METHOD = "`run` is the whole command on CSV files, with its start, its reading and every person's entropy."
COST_METHOD = "CPU time of the worker and Redis. The last column compares each pair's totals, refresh included."
MEMORY_METHOD = (
    "Redis memory is what deleting every key frees, over the people who checked in. Worker memory is the most "
    "that was resident in each quarter of the backlog's time, and while it imported the friendships."
)


def measure(bench: Bench) -> Iterator[Table]:
    yield _run_beside_worker(bench)
    yield _cost(bench)
    yield _memory(bench)


def _run_beside_worker(bench: Bench) -> Table:
    table = Table("`run` beside the worker", notes=[RUN_METHOD])
    for load in bench.loads.gowalla, bench.loads.brightkite:
        with bench.attempt(table, load.name):
            backlog = bench.backlog(load)
            worker, took_s = (
                backlog.check_ins,
                time_command("run", *load.write(bench.folder), "--out", bench.folder / "run"),
            )
            whole_s = worker.start_up_s + backlog.friendships.cost.wall_s + worker.cost.wall_s + backlog.deferred.wall_s
            table.rows.append(
                {
                    "Load": load.name,
                    "`run`, s": took_s,
                    "Worker with start, import and refresh, s": whole_s,
                    "`run`, check-ins a second": worker.messages / took_s,
                    "Worker on the backlog alone, a second": worker.rate,
                }
            )
    return table


def _cost(bench: Bench) -> Table:
    table, loads = Table("Ten times the people, the history or the crowd", notes=[COST_METHOD]), bench.loads
    for pair in (loads.tenth_of_large, loads.large), (loads.tenth_of_long, loads.long), loads.stadiums:
        with bench.attempt(table, pair[1].name):
            part = Table(table.title, [{"Load": load.name} | _costs(bench.backlog(load)) for load in pair])
            table.rows += part.with_ratio("Total, µs each", "Times the smaller").rows
    return table


def _costs(backlog: Backlog) -> dict:
    phase, deferred = backlog.check_ins, backlog.deferred
    costs = {
        "Worker, µs each": phase.each_us(phase.cost.worker_s),
        "Redis, µs each": phase.each_us(phase.cost.redis_s),
        "Refresh, µs each": phase.each_us(deferred.worker_s + deferred.redis_s),
    }
    size = {"Check-ins": phase.messages, "In meetings, %": 100 * backlog.predictions / phase.messages}
    return size | costs | {"Total, µs each": sum(costs.values())}


def _memory(bench: Bench) -> Table:
    table = Table("Memory", notes=[MEMORY_METHOD])
    for load in bench.loads.gowalla, bench.loads.large, bench.loads.long:
        with bench.attempt(table, load.name):
            backlog = bench.backlog(load)
            quarters = np.array_split(backlog.check_ins.memory_mb, 4)
            table.rows.append(
                {
                    "Load": load.name,
                    "Redis, MB": backlog.redis_bytes / 1e6,
                    "Redis, bytes a person": backlog.redis_bytes / backlog.people,
                    "Worker in the import, MB": max(backlog.friendships.memory_mb, default=""),
                }
                | {f"Worker in quarter {i}, MB": float(part.max()) for i, part in enumerate(quarters, 1)}
            )
    return table
