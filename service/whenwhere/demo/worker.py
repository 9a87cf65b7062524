"""`whenwhere worker` as a child process."""

import asyncio
import json
import os
import signal
import sys
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from subprocess import DEVNULL, PIPE
from typing import Any, NoReturn

import click

from whenwhere.errors import UserError
from whenwhere.offline.compile_ahead import COMPILING


class ChildWorker:
    def __init__(self, log: asyncio.StreamReader) -> None:
        self.ready = asyncio.Event()
        self._log = log

    async def watch(self) -> NoReturn:
        """Set `ready` when the worker is, pass on its warnings and errors, and raise if it ends."""
        async for line in self._log:
            if b"worker ready" in line:
                self.ready.set()
            elif COMPILING.encode() in line:
                click.secho(f"{json.loads(line)['event'].capitalize()}.", dim=True)
            elif b'"level": "info"' not in line:
                click.echo(b"worker: " + line, nl=False, err=True)
        raise UserError("The worker stopped, and so has the demo.")


@asynccontextmanager
async def child_worker(settings: Mapping[str, Any], secrets: Mapping[str, str | None]) -> AsyncIterator[ChildWorker]:
    """A worker with these settings and no others: the environment's may be meant for real servers."""
    flags = [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, values in settings.items()
        for value in (values if isinstance(values, tuple) else [values])
        if value is not None and value is not False
    ]
    environment = {name: value for name, value in os.environ.items() if not name.upper().startswith("WHENWHERE_")}
    # Not as flags, which other users of the machine can see.
    environment |= {f"WHENWHERE_{name.upper()}": value for name, value in secrets.items() if value}
    command = sys.executable, "-P", "-m", "whenwhere", "worker", *flags
    process = await asyncio.create_subprocess_exec(*command, env=environment, stdin=DEVNULL, stderr=PIPE)
    assert process.stderr
    try:
        yield ChildWorker(process.stderr)
    finally:
        # Its state is about to be thrown away, so there is nothing to hand over.
        # Not `process.kill`, which can reap a worker that has just ended; asyncio then logs a warning.
        if process.returncode is None:
            with suppress(ProcessLookupError):
                os.kill(process.pid, signal.SIGKILL)
        await process.wait()
