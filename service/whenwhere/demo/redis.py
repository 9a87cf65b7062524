"""A throwaway Redis: the real server where one is installed, and otherwise fakeredis."""

import re
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from tempfile import TemporaryDirectory
from typing import NamedTuple

from whenwhere.demo.fake_redis import fake_redis
from whenwhere.demo.loopback import HOST, free_port
from whenwhere.errors import UserError

_OLDEST_VERSION = 7
"""The store's scripts declare flags."""


class RunningRedis(NamedTuple):
    name: str
    port: int


def throwaway_redis() -> AbstractContextManager[RunningRedis]:
    if program := shutil.which("redis-server"):
        version = re.search(rb"v=(\d+)", subprocess.run([program, "--version"], capture_output=True).stdout)
        if version and int(version[1]) >= _OLDEST_VERSION:
            return _real(program)
    return _fake()


@contextmanager
def _real(program: str) -> Iterator[RunningRedis]:
    port = free_port()
    command = [program, "--bind", HOST, "--port", str(port), "--save", ""]
    # In a folder of its own, as it would load any dump.rdb that lay about.
    with (
        TemporaryDirectory(prefix="whenwhere-demo-") as folder,
        subprocess.Popen(command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as server,
    ):
        try:
            while not _listens(port):
                if server.poll() is not None:
                    raise UserError(f"{program} did not start. Take it off the PATH to use the built-in stand-in.")
                time.sleep(0.02)
            yield RunningRedis("redis-server", port)
        finally:
            server.kill()


def _listens(port: int) -> bool:
    with suppress(ConnectionError), socket.create_connection((HOST, port)):
        return True
    return False


@contextmanager
def _fake() -> Iterator[RunningRedis]:
    with fake_redis() as port:
        yield RunningRedis("fakeredis", port)
