"""Kafka's own kafka-consumer-groups tool sees how far behind the service is."""

import time

from tests.support.servers import kafka_tool
from tests.support.service import Service, wait_until


def lag_by_partition(kafka, service):
    group = f"{service.topic_prefix}whenwhere"
    arguments = "--bootstrap-server", kafka.address, "--describe", "--group", group
    table = kafka_tool("org.apache.kafka.tools.consumer.group.ConsumerGroupCommand", *arguments)
    header, *rows = (line.split() for line in table.splitlines() if line.startswith(("GROUP", group)))
    rows = (dict(zip(header, row, strict=True)) for row in rows)
    return {row["PARTITION"]: row["LAG"] for row in rows if row["TOPIC"].endswith("checkins")}


def test_lag_grows_without_a_worker_and_falls_while_one_runs(kafka, redis_server, tmp_path):
    messages = [{"user_id": str(i), "time": time.time(), "lat": 48.2, "lon": 16.4} for i in range(10)]
    with Service(kafka.address, redis_server.url, tmp_path, partitions=2) as service:
        worker = service.start_worker().wait_ready()
        service.produce("checkins", messages[:3], partition=0)
        service.wait_done()
        assert worker.stop() == 0

        service.produce("checkins", messages[3:5], partition=0)
        service.produce("checkins", messages[5:], partition=1)
        assert lag_by_partition(kafka, service) == {"0": "2", "1": "5"}

        service.start_worker().wait_ready()
        wait_until(lambda: lag_by_partition(kafka, service) == {"0": "0", "1": "0"}, "the lag to fall")
