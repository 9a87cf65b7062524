import asyncio

import pytest

from whenwhere.worker import Supervisor


def supervise(interrupt):
    """Runs a task that waits for a future, until `interrupt` has had both and the loop has turned a few times."""

    async def wait_for(future):
        await future

    async def main(supervisor):
        future = asyncio.Future()
        task = supervisor.start(wait_for(future))
        await asyncio.sleep(0)
        interrupt(task, future)
        await asyncio.sleep(0.01)
        raise TimeoutError

    async def run():
        supervisor = Supervisor()
        await supervisor.run(main(supervisor))

    asyncio.run(run())


def test_task_that_dies_of_another_s_cancellation_ends_the_worker():
    with pytest.raises(RuntimeError) as raised:
        supervise(lambda _, future: future.cancel())
    assert "wait_for" in [entry.name for entry in raised.traceback]


def test_task_that_is_itself_cancelled_does_not():
    with pytest.raises(TimeoutError):
        supervise(lambda task, _: task.cancel())
