import os

import pytest

from whenwhere.demo.redis import throwaway_redis
from whenwhere.errors import UserError


def install_broken_server(version, folder, monkeypatch):
    (folder / "redis-server").write_text(f"#!/bin/sh\necho Redis server v={version}\n")
    os.chmod(folder / "redis-server", 0o755)
    monkeypatch.setenv("PATH", str(folder))


def test_an_old_server_is_passed_over(tmp_path, monkeypatch):
    install_broken_server("6.0.16", tmp_path, monkeypatch)
    with throwaway_redis() as running:
        assert running.name == "fakeredis"


def test_a_server_that_will_not_start_is_named(tmp_path, monkeypatch):
    install_broken_server("7.0.15", tmp_path, monkeypatch)
    with pytest.raises(UserError, match="redis-server did not start"), throwaway_redis():
        pass
