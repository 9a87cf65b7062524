"""Where the benchmark runs."""

import os
import platform
import subprocess
from pathlib import Path

import psutil
from cpuinfo import get_cpu_info

from tests.support.servers import kafka_jars

ROOT = Path(__file__).parent.parent
CACHE = ROOT / ".cache" / "benchmarks"


def describe_machine() -> str:
    busy = psutil.cpu_percent(interval=1)
    redis = subprocess.check_output(["redis-server", "--version"], text=True).split("v=")[1].split()[0]
    kafka = next(kafka_jars().glob("kafka-clients-*.jar")).stem.rpartition("-")[2]
    return (
        f"{os.cpu_count()} cores of {get_cpu_info().get('brand_raw', platform.machine())} "
        f"({busy:.0f}% busy beforehand), {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()}, "
        f"Python {platform.python_version()}. Kafka {kafka} and Redis {redis}, with its append-only file on, "
        "share those cores."
    )
