"""Check-ins a second through one worker, beside an earlier commit and a pipeline made of other tools."""

from collections.abc import Callable, Iterator
from statistics import median

from benchmarks.backlog import Backlog
from benchmarks.bench import Bench
from benchmarks.deployment import Deployment
from benchmarks.loads import Load
from benchmarks.peer_runs import quix_river
from benchmarks.release import COMMIT
from benchmarks.tables import Table, spread

WORKER_METHOD = (
    "The check-ins are published first, as JSON on 12 partitions. The clock runs from a new worker claiming its "
    "partitions until Redis has all the state and Kafka every output. The Quix pipeline "
    "(benchmarks/peers/quix_river.py) does a simpler job, reads one partition, and starts with its friendships in "
    "memory. On large loads it stops early, while histories are short."
)
COST_METHOD = "Medians. The event loop fetches from and sends to Kafka."
AROUND_METHOD = (
    "Medians. The friendships are imported before the check-ins. After a backlog, a worker uses its spare time to "
    "refresh the stored predictability of people who checked in and met nobody. The intake's ceiling is the rate at "
    "which it and the whole event loop would fill a core."
)
_QUIX = "Quix + River"
_COSTS: dict[str, Callable[[Backlog], float]] = {
    "Worker": lambda one: one.check_ins.each_us(one.check_ins.cost.worker_s),
    "Redis": lambda one: one.check_ins.each_us(one.check_ins.cost.redis_s),
    "Kafka": lambda one: one.check_ins.each_us(one.check_ins.cost.kafka_s),
    "Event loop": lambda one: one.event_loop_us,
    "Intake": lambda one: one.stage_us("intake"),
    "Detector": lambda one: one.stage_us("detect"),
    "Predictor": lambda one: one.stage_us("predict"),
}
_AROUND: dict[str, Callable[[Backlog], float]] = {
    "Import, s": lambda one: one.friendships.cost.wall_s,
    "Refresh, s": lambda one: one.deferred.wall_s,
    "A second, with the refresh": lambda one: (
        one.check_ins.messages / (one.check_ins.cost.wall_s + one.deferred.wall_s)
    ),
    "The intake's ceiling": lambda one: 1e6 / (one.stage_us("intake") + one.event_loop_us),
    "Worker, MB": lambda one: max(one.check_ins.memory_mb),
    "Redis, bytes a person": lambda one: one.redis_bytes / one.people,
}


def measure(bench: Bench) -> Iterator[Table]:
    rates = Table("Check-ins a second, through one worker", notes=[WORKER_METHOD, bench.rounds_method])
    costs = Table("CPU, µs a check-in", notes=[COST_METHOD])
    around = Table("Around the backlog", notes=[AROUND_METHOD])
    loads = bench.loads
    for load in loads.gowalla, loads.foursquare, loads.brightkite, loads.phones, loads.large:
        if bench.only and not any(word in load.name for word in bench.only):
            continue
        with bench.attempt(rates, load.name):
            backlogs, by_quix = _in_turn(bench, load)
            found = {name: [one.check_ins.rate for one in own] for name, own in backlogs.items()} | by_quix
            ours = found[Deployment.name]
            ratios = {
                f"Over {name}": spread(map(float.__truediv__, ours, found[name], strict=True))
                for name in (COMMIT, _QUIX)
                if name in found
            }
            size = {"Load": load.name, "Check-ins": backlogs[Deployment.name][0].check_ins.messages}
            rates.rows.append(size | {name: spread(own) for name, own in found.items()} | ratios)
            for name, own in backlogs.items():
                for table, columns in (costs, _COSTS), (around, _AROUND):
                    medians = {title: median(map(column, own)) for title, column in columns.items()}
                    table.rows.append({"Load": load.name, "Of": name} | medians)
    yield from (rates, costs, around)


def _in_turn(bench: Bench, load: Load) -> tuple[dict[str, list[Backlog]], dict[str, list[float]]]:
    backlogs, by_quix = {kind.name: [] for kind in bench.contenders}, {_QUIX: []} if bench.peers else {}
    most = 10_000 if bench.quick else 160_000 if load is bench.loads.gowalla else 50_000
    for number in range(bench.rounds):
        for kind in bench.contenders:
            backlogs[kind.name].append(bench.backlog(load, kind, number))
        if bench.peers:
            by_quix[_QUIX].append(quix_river(bench, load.first(most)).rate)
    return backlogs, by_quix
