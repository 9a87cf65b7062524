"""Reads a JSON list of sequences; prints the mean CPU microseconds and bits of scikit-mobility's entropy."""

import json
import sys
import time
from unittest.mock import MagicMock

# The estimator needs only numpy. The package's other imports are pinned to releases that must be compiled.
UNUSED = (
    "pandas",
    "pyproj",
    "scipy",
    "tqdm",
    "skmob.core.flowdataframe",
    "skmob.core.trajectorydataframe",
    "skmob.io.file",
)
sys.modules.update(dict.fromkeys(UNUSED, MagicMock()))

from skmob.measures.individual import _true_entropy  # noqa: E402

sequences = json.load(sys.stdin)
began = time.process_time()
bits = sum(map(_true_entropy, sequences)) / len(sequences)
print(json.dumps([(time.process_time() - began) * 1e6 / len(sequences), bits]))
