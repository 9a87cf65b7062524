import os
import shutil
import subprocess
import sys

import pytest

from whenwhere.common import compiling

KERNEL = """
from whenwhere.common.compiling import kernel
from whenwhere.middle import doubled

@kernel
def answer():
    return doubled()
"""
MIDDLE = """
from numba.extending import register_jitable
from whenwhere.deep import constants

@register_jitable
def doubled():
    return 2 * constants.BASE
"""
ASK = "from whenwhere.top import answer; print(answer(), sum(answer.stats.cache_hits.values()))"


@pytest.fixture
def package(tmp_path):
    """A package whose one kernel takes a constant from two imports away."""
    folder = tmp_path / "whenwhere"
    (folder / "deep").mkdir(parents=True)
    (folder / "common").mkdir()
    shutil.copy(compiling.__file__, folder / "common")
    for name, text in {"__init__": "", "top": KERNEL, "middle": MIDDLE, "deep/constants": "BASE = 1"}.items():
        (folder / f"{name}.py").write_text(text)
    return folder


def answer_and_cache_hits(package, **variables):
    env = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    done = subprocess.run([sys.executable, "-B", "-c", ASK], cwd=package.parent, env=env, capture_output=True)
    assert done.stderr == b""
    return tuple(map(int, done.stdout.split()))


def test_a_kernel_is_compiled_again_when_and_only_when_what_it_uses_changes(package):
    assert answer_and_cache_hits(package) == (2, 0)
    (package / "unrelated.py").touch()
    assert answer_and_cache_hits(package) == (2, 1)
    (package / "deep" / "constants.py").write_text("BASE = 4")
    assert answer_and_cache_hits(package) == (8, 0)


def test_a_kernel_runs_with_nowhere_to_keep_a_cache(package):
    # A file in the way stops even root, whom permissions do not.
    (blocked := package / "__pycache__").touch()
    places = dict.fromkeys(["NUMBA_CACHE_DIR", "XDG_CACHE_HOME", "HOME"], str(blocked))
    assert answer_and_cache_hits(package, **places) == (2, 0)


def test_a_kernel_runs_when_its_cache_can_be_neither_read_nor_written(package):
    answer_and_cache_hits(package)
    [index] = package.rglob("*.nbi")
    index.unlink()
    index.mkdir()
    assert answer_and_cache_hits(package) == (2, 0)


def test_a_kernel_comes_from_a_cache_that_an_image_brought_and_nobody_can_write_to(package, tmp_path):
    cache = str(tmp_path / "kernels")
    assert answer_and_cache_hits(package, NUMBA_CACHE_DIR=cache) == (2, 0)
    # Permissions do not stop root. An image's layers also lose the fractions of their files' times.
    (package / "__init__.py").write_text("import tempfile, os; tempfile.TemporaryFile = lambda dir: os.stat('')")
    os.utime(package / "top.py", (1e9, 1e9))
    assert answer_and_cache_hits(package, NUMBA_CACHE_DIR=cache) == (2, 1)
