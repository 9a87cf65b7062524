import json
import subprocess
import sys

WARN = """
import warnings
from whenwhere.runtime.streaming import logs

logs.configure("info")
warnings.warn("from a library", RuntimeWarning)
"""


def test_python_warning_is_one_json_line():
    [line] = subprocess.run(
        [sys.executable, "-c", WARN], capture_output=True, text=True, check=True
    ).stderr.splitlines()
    record = json.loads(line)
    assert record["level"] == "warning"
    assert "RuntimeWarning: from a library" in record["event"]
