"""Environments for the peers whose pins clash with whenwhere's dependencies, installed on first use."""

import shutil
import subprocess
import sys
from pathlib import Path

import click

from benchmarks.machine import CACHE
from benchmarks.tables import Unavailable

PEERS = Path(__file__).with_name("peers")


def python_for(peer: str, *pip_options: str, base: str = sys.executable) -> Path:
    """An interpreter with the packages of peers/PEER.txt."""
    requirements, folder = PEERS / f"{peer}.txt", CACHE / peer
    python, installed = folder / "bin" / "python", folder / "installed.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        if not shutil.which(base):
            raise Unavailable(f"{peer} needs {base} on PATH")
        click.echo(f"Installing {requirements.name} in {folder}", err=True)
        subprocess.run([base, "-m", "venv", "--clear", folder], check=True)
        install = [python, "-m", "pip", "install", "--quiet", *pip_options, "--requirement", requirements]
        if subprocess.run(install, stdout=sys.stderr).returncode:
            raise Unavailable(f"pip could not install {requirements.name}")
        installed.write_text(requirements.read_text())
    return python
