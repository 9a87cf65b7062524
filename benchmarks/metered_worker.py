"""The `whenwhere` command, which at its exit also prints the CPU time of each stage's batches.

A batch runs in a thread of its own, whose clock only the process itself can read.
"""

import atexit
import json
import time
from collections import Counter
from importlib.util import find_spec

from whenwhere.cli import main

if find_spec("whenwhere.runtime"):
    from whenwhere.runtime.streaming.predictor_stage import PredictorStage
    from whenwhere.runtime.streaming.stage import Stage

    _BATCHES = [(Stage, "_work"), (Stage, "commit"), (PredictorStage, "commit")]
else:  # the commit in release.py
    from whenwhere.streaming.stage import Stage

    _BATCHES = [(Stage, "_work_and_commit")]

spent_s: Counter[str] = Counter()


def _timed(method):
    def timed(stage: Stage, first, *others):
        began = time.thread_time()
        try:
            return method(stage, first, *others)
        finally:
            spent_s["refresh" if "refresh" in getattr(first, "__name__", "") else stage.name] += (
                time.thread_time() - began
            )

    return timed


for _owner, _name in _BATCHES:
    setattr(_owner, _name, _timed(getattr(_owner, _name)))
atexit.register(lambda: print("CPU by stage:", json.dumps(spent_s)))
main(prog_name="whenwhere")
