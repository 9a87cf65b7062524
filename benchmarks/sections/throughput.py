"""Check-ins a second through one worker, beside an empty Faust agent and a pipeline made of other tools."""

from collections.abc import Iterator

from benchmarks.backlog import Backlog, Phase
from benchmarks.bench import Bench
from benchmarks.loads import Load
from benchmarks.peer_runs import quix_river, stock_faust
from benchmarks.tables import Table

WORKER_METHOD = (
    "The check-ins are published first, as JSON on 12 partitions. The clock runs from a new worker claiming its "
    "partitions until Redis has all the state and Kafka every output. Start-up comes before that."
)
PEER_METHOD = (
    "Timed from the first message to the last. The Faust agent reads the worker's topic and only counts. The Quix "
    "pipeline (benchmarks/peers/quix_river.py) does a simpler job, reads one partition, and starts with its "
    "friendships in memory. On the simulated loads both stop early, while histories are short."
)
STAGE_METHOD = "The event loop fetches from and sends to Kafka. The refresh runs whenever the predictor is idle."
DEFERRED_METHOD = (
    "The friendships are imported before the check-ins. After a backlog, a worker uses its spare time to refresh "
    "the stored predictability of people who checked in and met nobody; the last column counts that time too."
)


def measure(bench: Bench) -> Iterator[Table]:
    worker = Table("One worker on a backlog", notes=[WORKER_METHOD])
    peers = Table("Beside other tools", notes=[PEER_METHOD])
    around = Table("Before and after the backlog", notes=[DEFERRED_METHOD])
    stages = Table("Worker CPU by stage, µs a check-in", notes=[STAGE_METHOD])
    loads = bench.loads
    for load in loads.gowalla, loads.medium, loads.large, loads.foursquare, loads.brightkite:
        if not bench.only or any(word in load.name for word in bench.only):
            with bench.attempt(worker, load.name):
                backlog = bench.backlog(load)
                worker.rows.append({"Load": load.name} | _columns(backlog.check_ins, backlog.predictions))
                around.rows.append({"Load": load.name} | _around(backlog))
                stages.rows.append({"Load": load.name} | _stages(backlog))
                if bench.peers:
                    _compare(bench, peers, load, backlog)
    yield from (table for table in (worker, peers, stages, around) if table.rows or len(table.notes) > 1)


def _compare(bench: Bench, table: Table, load: Load, backlog: Backlog) -> None:
    ours = backlog.check_ins

    def add(peer: str, phase: Phase, predictions: int) -> None:
        ratio = {"whenwhere, times as fast": ours.rate / phase.rate}
        table.rows.append({"Load": load.name, "Peer": peer} | _columns(phase, predictions) | ratio)

    most = 10_000 if bench.quick else 160_000 if load is bench.loads.gowalla else 50_000
    messages = min(most, ours.messages)
    with bench.attempt(table, f"Faust on {load.name}"):
        add("empty Faust agent", stock_faust(bench, backlog.topic, messages), 0)
    with bench.attempt(table, f"Quix on {load.name}"):
        add("Quix + River + Redis", *quix_river(bench, load.first(messages)))


def _columns(phase: Phase, predictions: int) -> dict:
    return {
        "Check-ins": phase.messages,
        "In meetings, %": 100 * predictions / phase.messages,
        "Start-up, s": phase.start_up_s,
        "Wall, s": phase.cost.wall_s,
        "Worker CPU, µs each": phase.each_us(phase.cost.worker_s),
        "Redis CPU, µs each": phase.each_us(phase.cost.redis_s),
        "Kafka CPU, µs each": phase.each_us(phase.cost.kafka_s),
        "Most memory, MB": max(phase.memory_mb, default=""),
        "Check-ins a second": phase.rate,
    }


def _stages(backlog: Backlog) -> dict:
    return {
        "Event loop": backlog.event_loop_us,
        "Intake": backlog.stage_us("intake"),
        "Detector": backlog.stage_us("detect"),
        "Predictor": backlog.stage_us("predict"),
        "Refresh": backlog.stage_us("refresh"),
    }


def _around(backlog: Backlog) -> dict:
    friendships, check_ins, deferred = backlog.friendships, backlog.check_ins, backlog.deferred
    return {
        "Friendships": friendships.messages,
        "Import, s": friendships.cost.wall_s,
        "Refresh, s": deferred.wall_s,
        "Refresh worker CPU, s": deferred.worker_s,
        "Refresh Redis CPU, s": deferred.redis_s,
        "Check-ins a second, with refresh": check_ins.messages / (check_ins.cost.wall_s + deferred.wall_s),
    }
