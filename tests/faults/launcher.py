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
from whenwhere.runtime.streaming import intake_stage, merge
from whenwhere.runtime.streaming.intake_stage import IntakeStage
from whenwhere.runtime.streaming.sender import Sender
from whenwhere.runtime.streaming.stage import Stage
from whenwhere.settings import EngineSettings

ROUND = 100
WIDE_OPEN = 1 << 60
STEPS = "worked", "sending", "half-sent", "sent", "half-committed", "committed"
HANG, RAISE = -1, -2
"""What a trap can do, besides sending its worker a signal."""
STAGE_OF_TOPIC = {"detect": "intake", "predict": "detect", "predictions": "predict"}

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
    intake_stage.SMALL_BATCH = 0
    step, usual_round = IntakeStage.step, merge.MAX_BATCH

    async def paced(self):
        merge.MAX_BATCH = usual_round if controls.gate.value == WIDE_OPEN else ROUND
        await asyncio.sleep(0.01)
        counts = self.lease.heads[0].counts
        await self.keep_others_going()
        return 0.02 if counts.get("check_ins", 0) >= controls.gate.value else await step(self)

    IntakeStage.step = paced


def _wrap_lease(controls):
    claim, commit, work = Lease.__init__, Lease.commit, Stage._work

    def claiming(self, store, stage, partitions):
        claim(self, store, stage, partitions)
        self.stage = stage
        controls.reach(stage, "claimed")

    def working(self, *arguments):
        if (checkpoint := work(self, *arguments)) and checkpoint.messages:
            controls.reach(self.name, "worked", checkpoint.messages)
        return checkpoint

    def committing(self, changes):
        stage = getattr(self, "stage", None) if any(own.moved_to for own in changes.values()) else None
        if controls.is_trap(stage, "half-committed"):
            first = commit(self, dict(list(changes.items())[::2]))
            controls.reach(stage, "half-committed")
            return first + commit(self, dict(list(changes.items())[1::2]))
        result = commit(self, changes)
        controls.reach(stage, "committed")
        return result

    Lease.__init__, Lease.commit, Stage._work = claiming, committing, working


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
