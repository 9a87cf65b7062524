"""Starts real workers that a test can pace, and can stop dead at any step of the commit.

They are forked from a process that has already imported everything, which saves seconds at each start.
"""

import asyncio
import multiprocessing
import os
import signal
import threading
from pathlib import Path
from unittest.mock import patch

from tests.support.servers import free_port
from tests.support.service import Worker, wait_until
from whenwhere import worker  # noqa: F401
from whenwhere.cli import main
from whenwhere.offline.warm_up import warm_up
from whenwhere.runtime.storage.lease import Lease
from whenwhere.runtime.streaming import merge
from whenwhere.runtime.streaming.intake_stage import IntakeStage
from whenwhere.runtime.streaming.sender import Sender
from whenwhere.runtime.streaming.stage import Checkpoint
from whenwhere.settings import EngineSettings

ROUND = 100
WIDE_OPEN = 1 << 60
HANG, RAISE = -1, -2
"""What a trap can do, besides sending its worker a signal."""
STAGE_OF_TOPIC = {"rejected": "intake", "meetings": "detect", "predictions": "predict"}

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload([__name__])
warm_up(EngineSettings())


class Controls:
    """Memory shared between a test and all its workers."""

    def __init__(self):
        self.gate = _forks.RawValue("q")
        """The intake stands still once it has taken in this many check-ins."""
        self.victim = _forks.RawValue("q")
        self._trap = _forks.RawArray("c", 64)
        self._action = _forks.RawValue("i")

    def set_trap(self, stage, step, action):
        self.victim.value, self._action.value = 0, action
        self._trap.value = f"{stage} {step}".encode()

    def is_trap(self, stage, step):
        return self._trap.value == f"{stage} {step}".encode()

    def reach(self, stage, step, check_in=None):
        if self.is_trap(stage, step):
            self._trap.value, self.victim.value = b"", os.getpid()
            if self._action.value == HANG:
                threading.Event().wait()
            if self._action.value == RAISE:
                raise ValueError(check_in)
            # To this very thread, so that it does not run on while the signal is delivered.
            signal.raise_signal(self._action.value)


class ForkedWorker(Worker):
    def __init__(self, env, log, controls, constants):
        """`constants` shorten waits, by their names under `whenwhere.runtime.streaming`."""
        self.log, self.port = log, free_port()
        log.touch()
        env = env | {"WHENWHERE_WEB_PORT": str(self.port)}
        self.process = _Process(target=_run, args=(env, log, controls, constants))
        self.process.start()


class _Process(_forks.Process):
    """With the methods of `subprocess.Popen` that the tests' service uses."""

    def poll(self):
        return self.exitcode

    def wait(self, timeout=60):
        wait_until(lambda: self.exitcode is not None, "a worker to exit", timeout)
        return self.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)


def _run(env, log: Path, controls, constants):
    os.environ.update(env)
    with log.open("a") as output:
        os.dup2(output.fileno(), 1)
        os.dup2(output.fileno(), 2)
    for name, value in constants.items():
        patch(f"whenwhere.runtime.streaming.{name}", value).start()
    _pace(controls)
    _wrap_lease(controls)
    _wrap_sender(controls)
    main(["worker"])


def _pace(controls):
    step, usual_round = IntakeStage.step, merge.MAX_BATCH

    async def paced(self):
        merge.MAX_BATCH = usual_round if controls.gate.value == WIDE_OPEN else ROUND
        await asyncio.sleep(0.01)
        counts = await asyncio.to_thread(self.store.counts)
        return 0.02 if counts["check_ins"] >= controls.gate.value else await step(self)

    IntakeStage.step = paced


def _wrap_lease(controls):
    claim, commit = Lease.__init__, Lease.commit

    def claiming(self, store, stage, partitions):
        claim(self, store, stage, partitions)
        self.stage = stage
        controls.reach(stage, "claimed")

    def committing(self, changes):
        is_batch = isinstance(changes, Checkpoint)
        if is_batch and changes.outboxes:
            controls.reach(self.stage, "worked", changes.outboxes)
        result = commit(self, changes)
        if not is_batch or changes.outboxes:
            controls.reach(self.stage, "committed" if is_batch else "deleted")
        return result

    Lease.__init__, Lease.commit = claiming, committing


def _wrap_sender(controls):
    send = Sender.send

    async def sending(self, messages):
        messages = list(messages)
        stage = STAGE_OF_TOPIC.get(messages[-1][0].rpartition("-")[2]) if messages else None
        controls.reach(stage, "sending")
        if controls.is_trap(stage, "half-sent"):
            half = (len(messages) + 1) // 2
            await send(self, messages[:half])
            controls.reach(stage, "half-sent")
            messages = messages[half:]
        offsets = await send(self, messages)
        controls.reach(stage, "sent")
        return offsets

    Sender.send = sending
