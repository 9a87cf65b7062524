"""A batch that a worker began while the hold had lapsed may be committed after the import has gone on."""

import asyncio
from types import SimpleNamespace

import pytest

from whenwhere.errors import UserError
from whenwhere.runtime.client import importing
from whenwhere.runtime.storage.progress import Progress


def send(service, monkeypatch, lapses_in, overtaken_in):
    """Sends four chunks, numbered from 0. Returns those that went out."""
    monkeypatch.setattr(importing, "CHUNK", 1)
    monkeypatch.setattr(importing, "_LINGER_S", 1)
    keys, sent = service.store.keys, []

    async def check_ins(rows):
        sent.append(rows[0].time)
        if sent[-1] == lapses_in:
            service.redis.delete(keys.table("import"))
        if sent[-1] == overtaken_in:
            progress = Progress()
            for user in "abc":
                progress.state.clock.advance(user, 1e9)
            service.redis.hset(keys.table("intake"), mapping=progress.stored()["intake"])

    rows = [SimpleNamespace(time=time) for time in range(4)]
    asyncio.run(importing.send_history(SimpleNamespace(check_ins=check_ins), service.store, rows, [], int))
    return sent


@pytest.mark.parametrize("overtaken_in", [0, 1, 3])
def test_import_that_is_overtaken_after_a_lapse_says_so(service, monkeypatch, overtaken_in):
    with pytest.raises(UserError, match="stood still"):
        send(service, monkeypatch, 0, overtaken_in)


def test_lapse_in_which_nothing_went_ahead_does_no_harm(service, monkeypatch):
    assert send(service, monkeypatch, 0, None) == [0, 1, 2, 3]
