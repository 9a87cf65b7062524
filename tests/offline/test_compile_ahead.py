import os
import subprocess
import sys

import pytest

RUN = """
from numba.core import event
from whenwhere.offline.compile_ahead import compile_ahead
from whenwhere.offline.replay import Replay
from whenwhere.offline.warm_up import rehearse
from whenwhere.settings import EngineSettings

told = []
compile_ahead(EngineSettings(), told.append)
compile_ahead(EngineSettings(), told.append)
with event.install_recorder("numba:compile") as compiled:
    rehearse(Replay(EngineSettings()))
print(sum("first start" in line for line in told))
print(*{one.data["dispatcher"].py_func.__name__ for _, one in compiled.buffer})
"""


@pytest.mark.servers
def test_it_compiles_once_and_leaves_none_of_the_large_kernels_to_the_first_prediction(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    starts, left = subprocess.check_output([sys.executable, "-c", RUN], env=env, text=True).split("\n")[:2]
    assert starts == "1"
    assert not {"_rank_all", "_time_all", "_measure_all", "_find", "match", "follow"} & set(left.split())
