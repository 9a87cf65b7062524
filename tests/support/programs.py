"""Outside programs that some tests need. `make test` installs them where it can."""

import shutil
import subprocess

import pytest


def run_program(name, *arguments, **options):
    """The program's output. Skips the test where the program is missing."""
    if not shutil.which(name):
        pytest.skip(f"{name} is not on PATH")
    done = subprocess.run([name, *arguments], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
