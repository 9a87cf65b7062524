"""Turning phones' fixes into visits."""

import json
import subprocess

import numpy as np

from benchmarks.bench import Bench
from benchmarks.environments import PEERS, python_for
from benchmarks.loads import chunks
from benchmarks.tables import Table
from benchmarks.timing import best_us
from whenwhere.intake.phones import Phones
from whenwhere.messages.inputs import CheckIn
from whenwhere.settings import MeetingSettings

METHOD = (
    "CPU time on the fixes of studentlife, from records in memory. Ours takes them 2,000 at a time in the order of a "
    "stream, and gives its state to be stored after each. trackintel's `generate_staypoints` takes them all at once."
)


def compare_stays(bench: Bench) -> Table:
    table = Table("Stay detection", notes=[METHOD])
    for name, timer in ({"whenwhere": _ours_us} | ({"trackintel": _trackintel_us} if bench.peers else {})).items():
        with bench.attempt(table, name):
            fixes = list(bench.loads.studentlife.first(30_000 if bench.quick else 10**9).check_ins())
            table.rows.append({"Detector": name, "µs a fix": timer(fixes)})
    return table.with_ratio("µs a fix", "Times whenwhere")


def _ours_us(fixes: list[CheckIn]) -> float:
    def work() -> None:
        phones = Phones(MeetingSettings())
        for chunk in chunks(fixes, 2000):
            phones.follow(chunk, np.full(len(chunk), chunk[0].time))
            phones.flush()

    return best_us(work, len(fixes))


def _trackintel_us(fixes: list[CheckIn]) -> float:
    rows = json.dumps([(fix.user_id, fix.time, fix.lat, fix.lon) for fix in fixes])
    command = [python_for("trackintel_stays"), PEERS / "trackintel_stays.py"]
    return float(subprocess.check_output(command, input=rows, text=True))
