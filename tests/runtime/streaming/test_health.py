import asyncio
import gc
import warnings
from types import SimpleNamespace

import pytest

from whenwhere.runtime.streaming.health import Health


class Unanswered(Health):
    async def _ask_kafka(self):
        await asyncio.Future()


@pytest.mark.parametrize("turns", range(4))
def test_watch_that_is_cancelled_at_any_turn_leaves_no_question_unawaited(turns):
    async def check_group():
        await asyncio.Future()

    async def watch():
        pipeline = SimpleNamespace(app=SimpleNamespace(crash_reason=None, check_group=check_group))
        watching = asyncio.create_task(Unanswered(pipeline, None, bytes).watch_servers())
        for _ in range(turns):
            await asyncio.sleep(0)
        watching.cancel()
        await asyncio.wait([watching])
        assert watching.cancelled()

    gc.collect()
    with warnings.catch_warnings(record=True, action="always") as caught:
        asyncio.run(watch())
        gc.collect()
    assert [str(warning.message) for warning in caught if warning.category is RuntimeWarning] == []
