import io
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest

from tests.support.servers import CACHE

RELEASED = "c269522"
"""The commit that wrote format 1."""


@pytest.fixture(scope="session")
def format_1_command():
    """`whenwhere` as it was released. It is kept between runs, with its compiled kernels."""
    folder = CACHE / f"release-{RELEASED}"
    if not folder.exists():
        archive = subprocess.run(
            ["git", "archive", RELEASED, "service"], cwd=Path(__file__).parents[3], capture_output=True
        )
        if archive.returncode:
            pytest.skip(f"this checkout's history does not reach commit {RELEASED}")
        with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar:
            tar.extractall(folder, filter="data")
    return ["env", f"PYTHONPATH={folder / 'service'}", sys.executable, "-m", "whenwhere"]
