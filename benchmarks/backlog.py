"""One worker's run through a load that was published before it started."""

from dataclasses import dataclass

from benchmarks.deployment import METERED, Deployment
from benchmarks.loads import Load
from benchmarks.meter import Cost, Meter

WORK_BEGINS = "partitions claimed"


@dataclass(frozen=True)
class Phase:
    messages: int
    start_up_s: float
    cost: Cost
    memory_mb: list[float]

    @property
    def rate(self) -> float:
        return self.messages / self.cost.wall_s

    def each_us(self, seconds: float) -> float:
        return seconds / self.messages * 1e6


@dataclass(frozen=True)
class Backlog:
    friendships: Phase
    check_ins: Phase
    deferred: Cost
    """Refreshing the stored predictability, once the backlog is gone."""
    stages_s: dict[str, float]
    people: int
    """Those who checked in."""
    predictions: int
    redis_bytes: int

    def stage_us(self, stage: str) -> float:
        return self.check_ins.each_us(self.stages_s.get(stage, 0))

    @property
    def event_loop_us(self) -> float:
        """What the worker spends outside its batches, nearly all of it in the Kafka client."""
        whole_s = self.check_ins.cost.worker_s + self.deferred.worker_s
        return self.check_ins.each_us(whole_s - sum(self.stages_s.values()))


def work_off(deployment: Deployment, load: Load) -> Backlog:
    """The check-ins get a new worker, which has nothing of the friend graph in memory."""
    friendships = import_friendships(deployment, load)
    people: set[str] = set()
    published = deployment.publish_check_ins(people.add(row.user_id) or row for row in load.check_ins())
    meter = deployment.start(command=METERED)
    check_ins = _phase(deployment, meter, "check_ins", published)
    finished = meter.read()
    deferred = meter.until(deployment.is_refreshed) - finished
    verify(deployment, published)
    deployment.stop()
    return Backlog(
        friendships,
        check_ins,
        deferred,
        deployment.stages_s(),
        len(people),
        deployment.count("predictions"),
        deployment.empty_redis(),
    )


def import_friendships(deployment: Deployment, load: Load) -> Phase:
    published = deployment.publish_friendships(load.friendships())
    phase = _phase(deployment, deployment.start(), "friendships", published)
    deployment.stop()
    return phase


def verify(deployment: Deployment, published: int) -> None:
    count, delivered = deployment.count, deployment.delivered
    checks = {
        "every check-in counted once": count("check_ins") == published,
        "none late or rejected": count("late_check_ins") == delivered("rejected") == 0,
        "every meeting delivered": delivered("meetings") >= count("meetings") > 0,
        "every prediction delivered": delivered("predictions") >= count("predictions") > 0,
    }
    if failed := [name for name, holds in checks.items() if not holds]:
        raise RuntimeError(f"expected {failed} after {published} check-ins: {deployment.store.counts()}")


def _phase(deployment: Deployment, meter: Meter, name: str, published: int) -> Phase:
    began = meter.until_logged(WORK_BEGINS)
    meter.memory_mb.clear()
    ended = meter.until(lambda: deployment.has_finished(name, published))
    return Phase(published, (began - meter.began).wall_s, ended - began, list(meter.memory_mb))
