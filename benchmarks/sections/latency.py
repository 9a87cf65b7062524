"""From publishing a check-in to receiving its prediction, beside a message's trip through Kafka alone."""

import time
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

import numpy as np

from benchmarks.bench import Bench
from benchmarks.deployment import Deployment
from benchmarks.live import Listener, couples, send_paced
from benchmarks.loads import chunks, simulated
from benchmarks.meter import Meter
from benchmarks.tables import Table, spread
from whenwhere.messages.inputs import CheckIn

RATE = 2000
BURST = 10
IDLE_GAP_S = 0.13
WARM_UP_S = 2
_BARE = "bare Kafka, once"

METHOD = (
    "An outside client (confluent-kafka, `linger.ms=1`) publishes check-ins dated now and subscribes to the "
    "predictions. One worker already holds {history:,} check-ins of {people:,} simulated people, whose next ones "
    f"follow at {RATE:,} a second, {BURST} at a time. "
    f"Idle is two friends meeting every {IDLE_GAP_S} s. The bare trip is the same "
    f"messages through one topic, where a prediction passes through several. The first {WARM_UP_S} s are not counted."
)


def measure(bench: Bench) -> Iterator[Table]:
    people, seconds = (10_000, 5) if bench.quick else (20_000, 12)
    load = simulated(people, hours=60)
    check_ins, live = list(load.check_ins()), RATE * seconds
    friendships, meetings = couples(int(seconds / IDLE_GAP_S))
    traffic = {
        f"{RATE:,} a second": (list(chunks(check_ins[-live:], BURST)), BURST / RATE),
        "idle": (meetings, IDLE_GAP_S),
    }
    history, friendships = check_ins[:-live], [*load.friendships(), *friendships]
    table = Table("Latency", notes=[METHOD.format(history=len(history), people=people), bench.rounds_method])
    runs = defaultdict(list)
    for kind in bench.contenders * bench.rounds:
        with bench.attempt(table, kind.name), bench.deployment(kind) as deployment:
            deployment.publish_friendships(friendships)
            deployment.publish_check_ins(history)
            deployment.create_topics(bare=len(deployment.partitions("checkins")))
            meter = deployment.start()
            meter.until(partial(deployment.has_finished, "check_ins", len(history)))
            meter.until(deployment.is_refreshed)
            for name, (bursts, every_s) in traffic.items():
                runs[name, kind.name].append(_through_worker(deployment, meter, bursts, every_s))
                if (name, _BARE) not in runs:
                    runs[name, _BARE].append(_through_kafka(deployment, meter, bursts, every_s))
    for (name, path), own in sorted(runs.items()):
        table.rows.append({"Traffic": name, "Path": path} | {key: spread(one[key] for one in own) for key in own[0]})
    yield table


def _through_worker(deployment: Deployment, meter: Meter, bursts: list[list[CheckIn]], every_s: float) -> dict:
    check_ins = deployment.count("check_ins") + sum(map(len, bursts))
    earlier = deployment.count("predictions")
    with Listener(deployment, "predictions") as listener:
        since, began = time.time() + WARM_UP_S, meter.read()
        send_paced(deployment, "checkins", bursts, every_s)
        cost = meter.until(lambda: deployment.has_finished("check_ins", check_ins)) - began
        meter.until(lambda: len(listener.received) >= deployment.count("predictions") - earlier)
    busy = {"Worker CPU, %": 100 * cost.worker_s / cost.wall_s, "Redis CPU, %": 100 * cost.redis_s / cost.wall_s}
    return _percentiles(listener.delays_ms("as_of", since)) | busy


def _through_kafka(deployment: Deployment, meter: Meter, bursts: list[list[CheckIn]], every_s: float) -> dict:
    sent = sum(map(len, bursts))
    with Listener(deployment, "bare") as listener:
        since = time.time() + WARM_UP_S
        send_paced(deployment, "bare", bursts, every_s)
        meter.until(lambda: len(listener.received) >= sent)
    return _percentiles(listener.delays_ms("time", since))


def _percentiles(delays_ms: list[float]) -> dict:
    return dict(zip(("p50, ms", "p99, ms"), np.percentile(delays_ms, [50, 99]).tolist(), strict=True))
