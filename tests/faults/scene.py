"""A service with a backlog before it, and what an undisturbed run would make of that."""

import json
import re
import signal
import urllib.error
import urllib.request

from confluent_kafka.admin import NewPartitions

from tests.faults.launcher import ROUND, WIDE_OPEN, Controls, ForkedWorker
from tests.support.equality import Expected, simulated
from tests.support.servers import HOST
from tests.support.service import Service, wait_until
from whenwhere.runtime.storage.store import COMMIT, Store
from whenwhere.settings import ServerSettings

PASSWORD = "a-redis-password"
STRIDE = 5 * ROUND
STAGES = "intake", "detect", "predict"


class Backlog:
    def __init__(self, days):
        self.check_ins, self.friendships = simulated(240, days, cities=4, areas=True)
        self.expected = Expected(self.check_ins, self.friendships)
        self.coordinates = {
            f"{abs(value):.6f}"[:-2] for check_in in self.check_ins for value in (check_in.lat, check_in.lon)
        }


class Scene(Service):
    """Workers reach Redis through a proxy, and Kafka too if given its address; the test goes directly."""

    def __init__(self, kafka, redis, redis_proxy, backlog, folder):
        super().__init__(kafka.address, url_of(redis.port), folder, partitions=4, session_timeout_s=2)
        self.kafka_server, self.redis_server, self.redis_proxy = kafka, redis, redis_proxy
        self.backlog, self.total = backlog, len(backlog.check_ins)
        self.controls = Controls()
        self.constants = {}
        self.invalid = 0
        self.side_by_side = False

    def __exit__(self, *failure):
        for worker in self.running():
            worker.process.send_signal(signal.SIGCONT)
        super().__exit__(*failure)
        logs = "".join(worker.log.read_text() for worker in self.workers)
        assert PASSWORD not in logs
        untimed = re.sub(r"\d\d:\d\d:[\d.]+", "", logs)
        assert not self.backlog.coordinates & set(re.findall(r"\d+\.\d{4}", untimed))

    def publish(self, check_ins=None):
        self.pour(check_ins or self.backlog.check_ins, self.backlog.friendships, {"sticky.partitioning.linger.ms": 0})

    def publish_invalid(self):
        # Among the check-ins it would wait behind the backlog.
        self.produce("friendships", [b"not JSON"])
        self.invalid += 1

    def start_worker(self, **settings):
        log = self._folder / f"{self.key_prefix}-worker{len(self.workers)}.log"
        env = self.env(**{"redis": url_of(self.redis_proxy.port)} | settings)
        self.side_by_side |= bool(self.running())
        self.workers.append(ForkedWorker(env, log, self.controls, self.constants))
        return self.workers[-1]

    def store_on(self, redis):
        return Store(ServerSettings(redis=url_of(redis.port), key_prefix=self.key_prefix))

    def running(self):
        return [worker for worker in self.workers if worker.process.poll() is None]

    def taken_in(self):
        return self.store.counts(["intake"])["check_ins"]

    def allow(self, check_ins=STRIDE):
        """Let the intake go further, but never to the end: a fault cannot come too late, however slow the test."""
        self.controls.gate.value += check_ins
        assert self.controls.gate.value + 2 * ROUND < self.total, "the backlog is too short for this test"

    def mid_backlog(self):
        """Returns once the workers are under way, with work behind them and more before them."""
        before = self.taken_in()
        self._open_gate()
        self._wait(lambda: self.taken_in() > before, "the intake to move")
        assert 0 < self.taken_in() < self.total

    def run_to_gate(self):
        self.allow()
        self._wait(lambda: self.taken_in() >= self.controls.gate.value, "the intake to reach the gate")
        self._wait(self.is_drained, "the other stages")

    def spring(self, stage, step, action, start=None):
        """Have `action` befall the first worker to reach a step of a stage's commit. Returns that worker."""
        self.controls.set_trap(stage, step, action)
        if start:
            start()
        if stage == "intake":
            self.publish_invalid()
        self._open_gate()
        wait_until(lambda: self.controls.victim.value, f"a worker to reach {stage} {step}")
        return next(worker for worker in self.workers if worker.process.pid == self.controls.victim.value)

    def lose_reply(self, proxy, *markers):
        cut = proxy.lose_reply_to(*markers)
        self.publish_invalid()
        self._open_gate()
        wait_until(cut.is_set, f"a request with {markers}")

    def lose_reply_to_commit(self, stage):
        self.lose_reply(self.redis_proxy, COMMIT.call([], [])[1].encode(), f":head:{stage}".encode())

    def set_partitions(self, topic, count):
        _done(self.admin.create_partitions([NewPartitions(self.topic_prefix + topic, count)]))
        wait_until(lambda: len(self.partitions(topic)) == count, "the new partitions")

    def delete_records(self, before):
        _done(self.admin.delete_records([before]))

    def delete_topics(self, *topics):
        _done(self.admin.delete_topics([self.topic_prefix + topic for topic in topics]))

    def recreate(self, topic, partitions):
        self.delete_topics(topic)
        wait_until(lambda: not self.partitions(topic), "the topic to go")
        self.create_topics(**{topic: partitions})
        wait_until(lambda: self.partitions(topic), "the topic to come back")

    def finish(self):
        self.controls.gate.value = WIDE_OPEN
        self.wait_done()

    def check(self, repeats_allowed=True, remade=False):
        """Run to the end, where everything must be as after an undisturbed run."""
        self.finish()
        expected = self.backlog.expected
        expected.check(self, repeats_allowed, self.side_by_side, remade)
        counts = self.store.counts()
        assert counts["check_ins"] == self.total
        assert counts["predictions"] + counts["revisions"] == len(expected.predictions)
        assert counts["meetings"] == len({meeting["meeting_id"] for meeting in expected.meetings})
        assert sum(count for name, count in counts.items() if name.startswith("rejected_")) == self.invalid
        assert len({json.dumps(message) for message in self.messages("rejected")}) == self.invalid
        assert len(self.keys("state:*:stays")) > 1, "only one detector was in play"
        latest = {prediction["user_id"]: prediction["seq"] for prediction in expected.predictions}
        wait_until(lambda: self.last_seqs() == latest, "each person's latest prediction to be their last", 30)

    def last_seqs(self):
        """What compaction would keep of each person: the `seq`, or None for a tombstone."""
        return {user: value and value["seq"] for user, value in self.records("predictions")}

    def _open_gate(self):
        self.allow(max(self.taken_in() + STRIDE - self.controls.gate.value, 0))

    def _wait(self, condition, what):
        wait_until(lambda: condition() or not self.running(), what)
        assert self.running(), "no worker is running"


def _done(futures):
    for future in futures.values():
        future.result()


def url_of(redis_port):
    return f"redis://:{PASSWORD}@{HOST}:{redis_port}/0"


def probe(worker, path, timeout_s=30):
    """The status and the body."""
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://{HOST}:{worker.port}{path}", timeout=timeout_s) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def wait_probe(worker, path, status, saying=""):
    def answers():
        assert worker.process.poll() is None, "the worker has exited"
        found, body = probe(worker, path)
        return found == status and saying in body

    wait_until(answers, f"{path} to answer {status} {saying}")


def last_words(worker):
    """The one line with which a worker gave up."""
    assert worker.process.wait(120) == 1
    log = worker.log.read_text()
    assert '"logger": "py.warnings"' not in log
    [line] = [line for line in log.splitlines() if not line.startswith("{")]
    assert line.startswith("Error: ")
    return line
