import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import expect, sync_playwright

from tests.support.data import DEFAULT_DATA
from tests.support.servers import Kafka, Redis
from tests.support.service import Service

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# Otherwise a developer's own settings would reach every test, and point some at their servers.
for name in [name for name in os.environ if name.upper().startswith("WHENWHERE_")]:
    del os.environ[name]


def pytest_collection_modifyitems(items):
    for item in items:
        if {"kafka", "redis_server", "fragile_kafka", "browser"} & set(item.fixturenames):
            item.add_marker("servers")


@pytest.fixture(scope="session")
def kafka():
    """Shared by the whole run: use your own topic prefix, and your own `Kafka()` to break one."""
    with Kafka() as server:
        yield server


@pytest.fixture(scope="session")
def redis_server():
    """Shared by the whole run: use your own key prefix, and your own `Redis()` to break one."""
    with Redis() as server:
        yield server


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data sets, which the repository does not carry."""
    folder = Path(os.environ.get("TEST_DATA") or DEFAULT_DATA)
    if not folder.is_dir():
        pytest.skip(f"no real data sets in {folder}; set TEST_DATA to their folder")
    return folder.resolve()


@pytest.fixture(scope="module")
def browser():
    assert shutil.which("chromium"), "these tests need chromium on the PATH"
    expect.set_options(timeout=30_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def service(kafka, redis_server, tmp_path):
    with Service(kafka.address, redis_server.url, tmp_path) as deployment:
        yield deployment
