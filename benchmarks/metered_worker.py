"""The `whenwhere` command, which at its exit also prints the CPU time of each stage's batches.

A batch runs in a thread of its own, whose clock only the process itself can read.
"""

import atexit
import json
import time
from collections import Counter

from whenwhere.cli import main
from whenwhere.runtime.streaming.stage import Stage

spent_s: Counter[str] = Counter()
_work_and_commit = Stage._work_and_commit


def _timed(stage: Stage, work, *arguments):
    began = time.thread_time()
    try:
        return _work_and_commit(stage, work, *arguments)
    finally:
        spent_s["refresh" if "refresh" in work.__name__ else stage.name] += time.thread_time() - began


Stage._work_and_commit = _timed
atexit.register(lambda: print("CPU by stage:", json.dumps(spent_s)))
main(prog_name="whenwhere")
